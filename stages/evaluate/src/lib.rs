//! `evaluate`: plays an agent and a random policy on the same unseen worlds.
//!
//! This is the node's costly part. The `report` crate draws what it recorded, and completes the node.

mod again;
mod shown;
mod stage;
mod statistics;
mod summary;
mod world_model;

pub use again::play_again;
pub use shown::{Clip, read_clips};
pub use stage::{Inputs, Params, add_play};
pub use statistics::Estimate;
pub use summary::{Figures, Results};
pub use world_model::{INTERVAL_ERROR, LastRound};
