//! The stage graph, its keys, the store and the executor. Knows no stage and no tensor.
//!
//! Stages add [`Node`]s to a [`Graph`]. A node's key hashes its recipe, the store maps keys to
//! artifact ids, and an id hashes content. [`status`] reads those records; [`run`] fills the gaps.

mod digest;
mod execute;
mod explain;
mod graph;
mod needs;
mod node;
mod plan;
mod progress;
mod recipe;
mod shards;
mod store;
#[cfg(test)]
mod tests;

pub use digest::ArtifactId;
pub use execute::{Job, run};
pub use graph::{Graph, NodeId};
pub use needs::Needs;
pub use node::Node;
pub use plan::{Outcome, State, Status, status};
pub use shards::{Layout, Shard, Sharded};
pub use store::{Artifact, Provenance, STORE_FILES, Store};
