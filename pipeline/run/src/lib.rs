//! The pipeline as a library.
//!
//! A [`Session`] holds the store and the device. A [`Manifest`] holds a run's settings, and a [`Planner`] says
//! what it needs or makes it. [`jobs`] and [`sweep`] hand many runs to other processes. A [`Player`] and a
//! [`dataset`] serve other people's code.

mod agent;
pub mod capacity;
mod code;
pub mod dataset;
pub mod duration;
mod env_source;
mod import;
pub mod jobs;
mod located;
mod manifest;
pub mod map;
mod nodes;
mod planner;
mod player;
mod session;
pub mod sweep;
mod upkeep;
pub mod video;
mod wiring;

pub use agent::StoredAgent;
pub use import::{Imported, import};
pub use located::Located;
pub use manifest::{BUILT_IN, Difference, Manifest};
pub use nodes::NODES;
pub use planner::Planner;
pub use player::{Input, Player};
pub use session::{DEFAULT_STORE, STORE_VARIABLE, Session, version};
pub use upkeep::{Verified, collect_garbage, verify};
