use std::fmt::{self, Display, Formatter};
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use tch::{Device, Kind};

use crate::gpu;

/// The `--device` that the user asked for. Looking for a GPU is slow, so it waits until there is work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl DeviceChoice {
    /// A GPU that is there and cannot be used is an error, and no reason to take the CPU.
    pub fn get(self) -> Result<Device> {
        let index = match self {
            Self::Cpu => return Ok(Device::Cpu),
            Self::Auto if gpu::cards()?.is_empty() => return Ok(Device::Cpu),
            Self::Auto => 0,
            Self::Cuda(index) => index,
        };
        let count = gpu::cards()?.len();
        ensure!(index < count, "--device cuda:{index}: this machine has {count} CUDA devices");
        let device = gpu::open(index)?;
        if Placement::fast(device).kind == Kind::BFloat16 {
            lsi_native::allow_tf32()?;
        }
        Ok(device)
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

/// The type that large networks multiply in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// `Reduced` on a CPU that has bfloat16 instructions, and `Full` anywhere else.
    Auto,
    #[default]
    Full,
    /// bfloat16, and on a GPU TF32 for the products that stay in 32 bits.
    Reduced,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Full => "f32",
            Self::Reduced => "bf16",
        }
    }
}

impl FromStr for Precision {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Auto, Self::Full, Self::Reduced]
            .into_iter()
            .find(|own| own.name() == text)
            .ok_or("expected auto, f32 or bf16")
    }
}

impl Display for DeviceChoice {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}

/// Where a network runs, and the type of its products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub device: Device,
    pub kind: Kind,
}

impl Placement {
    /// With the precision that the process was configured for.
    pub fn fast(device: Device) -> Self {
        Self::new(device, tuning().precision)
    }

    pub fn new(device: Device, precision: Precision) -> Self {
        let is_reduced = match precision {
            Precision::Auto => !device.is_cuda() && cpu_has_bfloat16(),
            precision => precision == Precision::Reduced,
        };
        Self { device, kind: if is_reduced { Kind::BFloat16 } else { Kind::Float } }
    }

    pub fn precision(self) -> Precision {
        if self.kind == Kind::Float { Precision::Full } else { Precision::Reduced }
    }

    /// The card's name, on a GPU.
    pub fn card(self) -> Option<&'static str> {
        let Device::Cuda(index) = self.device else { return None };
        Some(&gpu::cards().ok()?.get(index)?.name)
    }
}

impl Display for Placement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.device, self.card()) {
            (Device::Cuda(index), Some(card)) => write!(f, "{card} (cuda:{index})")?,
            _ => f.write_str("the CPU")?,
        }
        write!(f, " in {}", self.precision().name())
    }
}

impl From<Device> for Placement {
    fn from(device: Device) -> Self {
        Self { device, kind: Kind::Float }
    }
}

fn cpu_has_bfloat16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// How the process computes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    pub threads: usize,
    pub precision: Precision,
    /// Whether an update on a GPU is recorded once and replayed.
    pub cuda_graph: bool,
}

static TUNING: OnceLock<Tuning> = OnceLock::new();

pub fn tuning() -> Tuning {
    TUNING.get().copied().unwrap_or_default()
}

/// For the operations of the calling thread.
pub fn use_threads(count: i32) {
    // A thread's first operation would reset its count to the one that any thread set last.
    tch::get_num_threads();
    tch::set_num_threads(count);
}

/// Sets up the process for tensor work. Call it once, first.
pub fn configure(tuning: Tuning) {
    TUNING.get_or_init(|| tuning);
    lsi_native::keep_freed_memory();
    tch::set_num_threads(tuning.threads as i32);
}
