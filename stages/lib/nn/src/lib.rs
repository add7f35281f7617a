//! What the networks share, on libtorch: weights and their files, layers, optimisers and devices.

mod adam;
mod device;
pub mod fused;
pub mod hub;
mod layers;
mod muon;
mod native;
mod sgd;
mod source;
pub mod tensors;
pub mod transformer;
mod unrolled;
mod weights;

pub use adam::{Adam, cosine_rate};
pub use device::{DeviceChoice, Placement, Precision, Tuning, configure, tuning, use_threads};
pub use layers::{Conv, LayerNorm, Linear};
pub use muon::Muon;
pub use native::{CudaGraph, OwnStream, trace};
pub use sgd::Sgd;
pub use source::{Safetensors, Source, TorchFile};
pub use weights::{Init, Scope, Weights};
