//! `train-unet`: teaches a U-Net to give, in one pass, the map that a scan takes hundreds of passes for.

mod conv;
mod init;
mod labelled;
mod mapper;
mod network;
mod params;
mod quality;
mod sgd;
mod stage;
mod swin;
mod train;

pub use mapper::{Mapper, smooth};
pub use network::{Architecture, Network};
pub use params::{Model, Params};
pub use stage::{Inputs, add, checkpoint_node};
