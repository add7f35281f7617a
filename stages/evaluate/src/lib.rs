//! `evaluate`: plays an agent and a random policy on the same unseen worlds.

mod curve;
mod report;
mod stage;
mod summary;

pub use stage::{Inputs, Params, add};
pub use summary::{Summary, wilson};
