//! The pipeline as a library.
//!
//! A [`Session`] holds the store and the device. A [`Manifest`] holds a run's settings, and a [`Planner`] says
//! what it needs or makes it. [`jobs`] and [`sweep`] hand many runs to other processes.

pub mod capacity;
mod code;
pub mod duration;
mod env_source;
mod import;
pub mod jobs;
mod manifest;
pub mod map;
mod nodes;
mod planner;
mod session;
pub mod sweep;
mod upkeep;
mod wiring;

pub use import::{Imported, import};
pub use manifest::{BUILT_IN, Difference, Manifest};
pub use nodes::NODES;
pub use planner::Planner;
pub use session::{Session, version};
pub use upkeep::{Verified, collect_garbage, verify};
