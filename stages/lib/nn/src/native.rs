//! All of the project's `unsafe`: calls into `shim.cpp` and the C library.

use std::ffi::{CStr, CString, c_char};

use anyhow::{Result, bail};
use tch::Tensor;
use torch_sys::C_tensor;

unsafe extern "C" {
    fn lsi_adam_step(
        tensors: *const *const C_tensor,
        count: usize,
        step: *const C_tensor,
        norm: *const C_tensor,
        rate: f64,
        epsilon: f64,
        clip: f64,
    ) -> *mut c_char;
}

/// Steps each `[weight, mean, square]`, and returns the gradient's norm before clipping.
pub(crate) fn adam_step(
    slots: &[[Tensor; 3]],
    step: &Tensor,
    rate: f64,
    epsilon: f64,
    clip: f64,
) -> Result<Tensor> {
    let tensors: Vec<_> = slots.as_flattened().iter().map(Tensor::as_ptr).collect();
    let norm = step.zeros_like();
    // SAFETY: the tensors outlive the call, and the shim returns null or a string from `strdup`.
    unsafe {
        let error =
            lsi_adam_step(tensors.as_ptr(), slots.len(), step.as_ptr(), norm.as_ptr(), rate, epsilon, clip);
        if !error.is_null() {
            let message = CStr::from_ptr(error).to_string_lossy().into_owned();
            libc::free(error.cast());
            bail!("Adam: {message}");
        }
    }
    Ok(norm)
}

/// Loads a library from the binary's search path, which holds libtorch's folder.
pub(crate) fn load_library(name: &str) -> Result<(), String> {
    let name = CString::new(name).map_err(|error| error.to_string())?;
    // SAFETY: both strings are valid, and `dlerror` is not null after a failed `dlopen`.
    unsafe {
        if libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL).is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned());
        }
    }
    Ok(())
}

/// Training frees and takes the same large blocks at every update. Left to itself, glibc returns
/// them to the kernel each time, and faulting them back in costs as much as the arithmetic.
pub(crate) fn keep_freed_memory() {
    // SAFETY: `mallopt` only sets options of the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
    }
}
