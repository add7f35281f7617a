use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};

/// Loads a library from the binary's search path, which holds libtorch's folder.
pub fn load_library(name: &CStr) -> Result<*mut c_void, String> {
    // SAFETY: both strings are valid, and `dlerror` is not null after a failed `dlopen`.
    unsafe {
        match libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) {
            library if library.is_null() => {
                Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
            }
            library => Ok(library),
        }
    }
}

/// Where this process loaded the library from whose file name starts with `name`.
pub fn folder_of_library(name: &str) -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let mut paths = maps.lines().filter_map(|line| line.get(line.find('/')?..)).map(Path::new);
    let is_named =
        |path: &&Path| path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(name));
    Some(paths.find(is_named)?.with_file_name(""))
}

/// Training frees and takes the same large blocks at every update. Left to itself, glibc returns
/// them to the kernel each time, and faulting them back in costs as much as the arithmetic.
pub fn keep_freed_memory() {
    // SAFETY: `mallopt` only sets options of the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
    }
}
