//! `train-unet`: teaches a U-Net to give, in one pass, the map that a scan takes hundreds of passes for.

mod conv;
mod mapper;
mod quality;
mod stage;
mod train;

pub use mapper::Mapper;
pub use stage::{Inputs, Params, add};
