//! All of the project's `unsafe`: calls into `shim.cpp`, libtorch and the C library.

mod driver;
mod graph;
mod process;

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use anyhow::{Result, bail};
pub use driver::{Card, Driver, libtorch_cuda_version};
pub use graph::{CudaGraph, OwnStream};
pub use process::{folder_of_library, keep_freed_memory, load_library};
use tch::Tensor;
use torch_sys::C_tensor;

type Backward = Box<dyn FnOnce(Tensor) -> Vec<Tensor> + Send>;
type Task = unsafe extern "C" fn(i64, i64, *const c_void);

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
    fn lsi_take_gradient(weight: *const C_tensor, gradient: *mut C_tensor) -> *mut c_char;
    fn lsi_set_backward(
        output: *const C_tensor,
        inputs: *const *const C_tensor,
        count: usize,
        closure: *mut c_void,
        call: unsafe extern "C" fn(*mut c_void, *mut C_tensor, *mut *const C_tensor) -> bool,
    ) -> *mut c_char;
    safe fn lsi_torch_version() -> *mut c_char;
    safe fn lsi_allow_tf32() -> *mut c_char;
    safe fn lsi_switch_stream(index: i32, to_own: bool) -> *mut c_char;
    safe fn lsi_start_trace();
    safe fn lsi_end_trace() -> *mut c_char;
    fn torch_parallel_for(begin: i64, end: i64, grain: i64, task: Task, context: *const c_void) -> i32;
}

/// Takes what a function of the shim returned.
fn text(returned: *mut c_char) -> Option<String> {
    // SAFETY: the shim returns null or a string from `strdup`.
    (!returned.is_null()).then(|| unsafe {
        let text = CStr::from_ptr(returned).to_string_lossy().into_owned();
        libc::free(returned.cast());
        text
    })
}

fn checked(returned: *mut c_char) -> Result<()> {
    text(returned).map_or(Ok(()), |message| bail!("libtorch: {message}"))
}

/// Steps each `[weight, mean, square, working copy]`, and returns the gradient's norm before clipping.
pub fn adam_step(slots: &[[Tensor; 4]], step: &Tensor, rate: f64, epsilon: f64, clip: f64) -> Result<Tensor> {
    let tensors: Vec<_> = slots.as_flattened().iter().map(Tensor::as_ptr).collect();
    let norm = step.zeros_like();
    // SAFETY: the tensors outlive the call.
    checked(unsafe {
        lsi_adam_step(tensors.as_ptr(), slots.len(), step.as_ptr(), norm.as_ptr(), rate, epsilon, clip)
    })?;
    Ok(norm)
}

/// Leaves the weight with no gradient, which is cheaper than one of zeros.
pub fn take_gradient(weight: &Tensor) -> Result<Option<Tensor>> {
    let mut gradient = Tensor::new();
    // SAFETY: the tensors outlive the call.
    checked(unsafe { lsi_take_gradient(weight.as_ptr(), gradient.as_mut_ptr()) })?;
    Ok(gradient.defined().then_some(gradient))
}

/// Gives `output`, which was computed outside autograd, a gradient for each of `inputs`.
pub fn with_backward<const N: usize>(
    output: Tensor,
    inputs: [&Tensor; N],
    backward: impl FnOnce(Tensor) -> [Tensor; N] + Send + 'static,
) -> Tensor {
    unsafe extern "C" fn call(
        closure: *mut c_void,
        gradient: *mut C_tensor,
        out: *mut *const C_tensor,
    ) -> bool {
        // SAFETY: the shim calls this once with the box below, a tensor that is ours to free, and room for `N`.
        unsafe {
            let backward = Box::from_raw(closure.cast::<Backward>());
            let run = || {
                for (index, result) in backward(Tensor::from_ptr(gradient)).into_iter().enumerate() {
                    *out.add(index) = std::mem::ManuallyDrop::new(result).as_ptr();
                }
            };
            gradient.is_null() || catch_unwind(AssertUnwindSafe(run)).is_ok()
        }
    }
    let closure: Box<Backward> = Box::new(Box::new(|gradient| backward(gradient).into()));
    let inputs = inputs.map(Tensor::as_ptr);
    // SAFETY: the tensors outlive the call, and the shim owns the closure from here on.
    checked(unsafe {
        lsi_set_backward(output.as_ptr(), inputs.as_ptr(), N, Box::into_raw(closure).cast(), call)
    })
    .expect("the tensors are defined");
    output
}

/// Runs `work` on each item in libtorch's own threads. They spin between its operations, so a second
/// pool would fight them for the cores.
pub fn for_each_parallel<T: Send>(items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    unsafe extern "C" fn task(begin: i64, end: i64, context: *const c_void) {
        // SAFETY: the context is the reference below, which outlives the call.
        (begin..end).for_each(unsafe { *context.cast::<&(dyn Fn(i64) + Sync)>() });
    }
    let items: Vec<_> = items.map(|item| Mutex::new(Some(item))).collect();
    let one: &(dyn Fn(i64) + Sync) =
        &|index| items[index as usize].lock().into_iter().flat_map(|mut item| item.take()).for_each(&work);
    // SAFETY: `task` expects this context.
    unsafe { torch_parallel_for(0, items.len() as i64, 1, task, (&raw const one).cast()) };
}

/// The elements of a contiguous tensor on the CPU, which nothing may write to meanwhile.
pub fn elements<T: bytemuck::Pod>(tensor: &Tensor) -> &[T] {
    assert!(!tensor.device().is_cuda() && tensor.is_contiguous() && tensor.numel() > 0);
    assert_eq!(tensor.kind().elt_size_in_bytes(), size_of::<T>());
    // SAFETY: the layout is checked above, and any bits are a valid `T`.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}

/// A new tensor on the CPU, whose every element `fill` must write.
pub fn filled<T: bytemuck::Pod>(shape: &[i64], kind: tch::Kind, fill: impl FnOnce(&mut [T])) -> Tensor {
    let tensor = Tensor::empty(shape, (kind, tch::Device::Cpu));
    let count = elements::<T>(&tensor).len();
    // SAFETY: nothing else knows this tensor yet.
    fill(unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), count) });
    tensor
}

/// Of the libtorch that this was built against.
pub fn torch_version() -> String {
    text(lsi_torch_version()).unwrap_or_default()
}

pub fn allow_tf32() -> Result<()> {
    checked(lsi_allow_tf32())
}

/// The tensor operations that `work` runs on this thread, a line each, with their inputs' shapes.
pub fn trace(work: impl FnOnce()) -> String {
    lsi_start_trace();
    work();
    text(lsi_end_trace()).unwrap_or_default()
}
