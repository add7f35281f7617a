//! The stage graph, its keys, the store and the executors. Knows no stage and no tensor.
//!
//! Stages add [`Node`]s to a [`Graph`]. A node's key hashes its recipe, the store maps keys to
//! artifact ids, and an id hashes content. [`status`] reads those records; [`run`] fills the gaps.

mod adoption;
pub mod batch;
pub mod console;
mod digest;
mod execute;
mod explain;
mod graph;
mod job;
mod needs;
mod node;
mod plan;
mod precision;
mod progress;
mod recipe;
mod shards;
mod store;
#[cfg(test)]
mod tests;

pub use adoption::{Adoptions, is_ancestor};
pub use batch::Lane;
pub use digest::ArtifactId;
pub use execute::{Machine, run, run_lane};
pub use graph::{Graph, NodeId, Remote};
pub use job::Job;
pub use needs::Needs;
pub use node::Node;
pub use plan::{Outcome, State, Status, status};
pub use precision::Rounding;
pub use progress::Progress;
pub use recipe::flatten;
pub use shards::{Layout, Shard, Sharded};
pub use store::{
    Artifact, Damage, Garbage, Incoming, Limits, Listing, Provenance, STORE_FILES, Store, Wanted,
    check_format, check_name,
};
