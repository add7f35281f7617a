use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use tch::{Cuda, Device};

use crate::native;

/// The linker drops libtorch's CUDA half, so it is loaded here, before anything asks about CUDA.
static GPUS: LazyLock<Result<usize, String>> =
    LazyLock::new(|| native::load_library("libtorch_cuda.so").map(|()| Cuda::device_count() as usize));

/// The `--device` that the user asked for. Looking for a GPU is slow, so it waits until there is work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl DeviceChoice {
    pub fn get(self) -> Result<Device> {
        Ok(match self {
            Self::Auto if GPUS.as_ref().is_ok_and(|count| *count > 0) => Device::Cuda(0),
            Self::Auto | Self::Cpu => Device::Cpu,
            Self::Cuda(index) => {
                let count = GPUS
                    .clone()
                    .map_err(|cause| anyhow!("--device cuda: CUDA is not available ({cause})"))?;
                ensure!(index < count, "--device cuda:{index}: this machine has {count} CUDA devices");
                Device::Cuda(index)
            }
        })
    }
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => (text.strip_prefix("cuda:").and_then(|index| index.parse().ok()).map(Self::Cuda))
                .ok_or("expected auto, cpu, cuda or cuda:N"),
        }
    }
}

/// Sets up the process for tensor work. Call it once, first.
pub fn configure(threads: usize) {
    native::keep_freed_memory();
    tch::set_num_threads(threads as i32);
}
