//! Reports: an evaluation's, which completes the `evaluate` node, and a sweep's.
//!
//! This is a crate of its own so that restyling them plays no episode again.

mod chart;
mod curve;
mod episodes;
mod facts;
mod imagined;
mod labels;
mod measure;
mod page;
mod pictures;
mod repeating;
mod stage;
pub mod sweep;
mod training;

pub use episodes::save_video;
pub use stage::{Subject, add};
