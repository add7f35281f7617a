//! NVIDIA's driver, which says whether there is a GPU even where libtorch cannot use it.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use crate::load_library;

const STUB_LIBRARY: i32 = 34;
const NO_DEVICE: i32 = 100;
const CAPABILITY_MAJOR: i32 = 75;
const CAPABILITY_MINOR: i32 = 76;

/// A GPU that this process may use.
#[derive(Clone, Debug)]
pub struct Card {
    pub name: String,
    /// The compute capability, as major and minor.
    pub capability: [i32; 2],
}

#[derive(Clone, Debug, Default)]
pub struct Driver {
    /// The newest CUDA that it runs, as major and minor.
    pub cuda: [i32; 2],
    pub cards: Vec<Card>,
}

impl Driver {
    /// It has no cards on a machine without a GPU, or where `CUDA_VISIBLE_DEVICES` hides them all.
    pub fn find() -> Result<Self> {
        let library = match load_library(c"libcuda.so.1") {
            Ok(library) => library,
            Err(cause) if Path::new("/dev/nvidia0").exists() => return Err(anyhow!(cause)),
            Err(_) => return Ok(Self::default()),
        };
        // SAFETY: these are the signatures in `cuda.h`, and every pointer is to a local of the right size.
        unsafe {
            let start: extern "C" fn(u32) -> i32 = function(library, c"cuInit")?;
            let version: extern "C" fn(*mut i32) -> i32 = function(library, c"cuDriverGetVersion")?;
            let count: extern "C" fn(*mut i32) -> i32 = function(library, c"cuDeviceGetCount")?;
            let name: extern "C" fn(*mut c_char, i32, i32) -> i32 = function(library, c"cuDeviceGetName")?;
            let attribute: extern "C" fn(*mut i32, i32, i32) -> i32 =
                function(library, c"cuDeviceGetAttribute")?;

            let status = start(0);
            if [STUB_LIBRARY, NO_DEVICE].contains(&status) {
                return Ok(Self::default());
            }
            ensure!(status == 0, "cuInit failed with CUDA's error {status}");
            let card = |index: i32| {
                let mut text = [0; 256];
                name(text.as_mut_ptr(), text.len() as i32 - 1, index);
                let capability = [CAPABILITY_MAJOR, CAPABILITY_MINOR]
                    .map(|part| number(|out| attribute(out, part, index)));
                Card { name: CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned(), capability }
            };
            let cards = (0..number(|out| count(out))).map(card).collect();
            Ok(Self { cuda: major_and_minor(number(|out| version(out))), cards })
        }
    }
}

/// The CUDA that libtorch was built for, as major and minor. `None` for a libtorch without CUDA.
pub fn libtorch_cuda_version() -> Option<[i32; 2]> {
    // SAFETY: this is the signature in `cuda_runtime_api.h`.
    let version: extern "C" fn(*mut i32) -> i32 =
        unsafe { function(libc::RTLD_DEFAULT, c"cudaRuntimeGetVersion").ok()? };
    Some(major_and_minor(number(|out| version(out))))
}

fn major_and_minor(version: i32) -> [i32; 2] {
    [version / 1000, version % 1000 / 10]
}

/// What a call writes to its first argument, or 0 if it fails.
fn number(call: impl FnOnce(*mut i32) -> i32) -> i32 {
    let mut value = 0;
    call(&raw mut value);
    value
}

/// # Safety
/// `F` must be the type of a pointer to that function.
pub(crate) unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Result<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        ensure!(!address.is_null(), "{} is missing from its library", name.to_string_lossy());
        Ok(std::mem::transmute_copy(&address))
    }
}
