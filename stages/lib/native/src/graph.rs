//! CUDA graphs. libtorch's class is reached by its symbols, so that building needs no CUDA headers.

use std::ffi::CStr;

use anyhow::{Context, Error, Result};

use crate::driver::function;
use crate::{checked, load_library, lsi_switch_stream};

/// Lets other threads use the GPU during a capture.
const RELAXED: i32 = 2;

type Object = [u128; CudaGraph::BYTES / size_of::<u128>()];
type Construct = unsafe extern "C-unwind" fn(*mut Object, bool);
/// The pair of pool ids is passed as two integers.
type Begin = unsafe extern "C-unwind" fn(*mut Object, u64, u64, i32);
type Method = unsafe extern "C-unwind" fn(*mut Object);

/// GPU work that was recorded once, and is launched again in one call. It reads and writes the same
/// tensors each time.
pub struct CudaGraph {
    object: Box<Object>,
    replay: Method,
    destroy: Method,
}

impl CudaGraph {
    /// Room for an `at::cuda::CUDAGraph`. A test holds this and the symbols to libtorch's own header.
    pub const BYTES: usize = 4096;
    /// The constructor, `capture_begin`, `capture_end`, `replay` and the destructor.
    pub const SYMBOLS: [&CStr; 5] = [
        c"_ZN2at4cuda9CUDAGraphC1Eb",
        c"_ZN2at4cuda9CUDAGraph13capture_beginESt4pairIyyE21cudaStreamCaptureMode",
        c"_ZN2at4cuda9CUDAGraph11capture_endEv",
        c"_ZN2at4cuda9CUDAGraph6replayEv",
        c"_ZN2at4cuda9CUDAGraphD1Ev",
    ];

    /// Records `work` without running it. It must have run on this stream before, to set CUDA's libraries up.
    pub fn capture<T>(_stream: &OwnStream, work: impl FnOnce() -> Result<T>) -> Result<(Self, T)> {
        const OTHER: &str =
            "this libtorch has other CUDA graphs than lsi knows\nhint: leave out --cuda-graph";
        let library = load_library(c"libtorch_cuda.so").map_err(Error::msg)?;
        let [construct, begin, end, replay, destroy] = Self::SYMBOLS;
        // SAFETY: a symbol's name spells its arguments, and the object has room.
        unsafe {
            let construct: Construct = function(library, construct).context(OTHER)?;
            let begin: Begin = function(library, begin).context(OTHER)?;
            let end: Method = function(library, end).context(OTHER)?;
            let replay = function(library, replay).context(OTHER)?;
            let destroy = function(library, destroy).context(OTHER)?;

            let mut object = Box::new([0; _]);
            construct(&mut *object, false);
            let mut graph = Self { object, replay, destroy };
            begin(&mut *graph.object, 0, 0, RELAXED);
            let result = work()?;
            end(&mut *graph.object);
            Ok((graph, result))
        }
    }

    pub fn replay(&mut self) {
        // SAFETY: the object is constructed, and holds a finished capture.
        unsafe { (self.replay)(&mut *self.object) }
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        // SAFETY: the object is constructed, and is not used again.
        unsafe { (self.destroy)(&mut *self.object) }
    }
}

/// While it lives, this thread's GPU work goes to the one stream beside the default, as a capture needs.
pub struct OwnStream(usize);

impl OwnStream {
    pub fn enter(gpu: usize) -> Result<Self> {
        checked(lsi_switch_stream(gpu as i32, true)).map(|()| Self(gpu))
    }
}

impl Drop for OwnStream {
    fn drop(&mut self) {
        checked(lsi_switch_stream(self.0 as i32, false)).ok();
    }
}
