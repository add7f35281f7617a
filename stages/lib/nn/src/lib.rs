//! What the networks of several stages share, on libtorch: weights and their files, layers, Adam and devices.

mod adam;
mod device;
mod gpu;
pub mod hub;
mod layers;
mod source;
pub mod tensors;
pub mod transformer;
mod weights;

pub use adam::{Adam, cosine_rate};
pub use device::{DeviceChoice, Placement, Precision, Tuning, configure, tuning, use_threads};
pub use gpu::check_cuda_libraries;
pub use layers::{Conv, LayerNorm, Linear};
pub use source::{Safetensors, Source, TorchFile};
pub use weights::{Init, Scope, Weights};
