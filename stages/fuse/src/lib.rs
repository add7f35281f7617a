//! `fuse`: turns the scores of a frame's zoom videos into its affordance label.

mod fusion;
mod stage;

pub use fusion::Fusion;
pub use stage::{Params, add};
