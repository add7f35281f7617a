//! The Parquet and Zarr schemas, with typed readers and writers. `docs/formats.md` is their manual.
//!
//! Every writer gives the same bytes for the same data, because artifact ids hash those bytes.
//! Every node calls this crate, so an edit here needs `just ledger`.

pub mod array;
pub mod episodes;
pub mod extras;
pub mod files;
pub mod labels;
pub mod landing;
pub mod metrics;
pub mod pairs;
pub mod spaces;
pub mod statistics;
pub mod table;
pub mod verdicts;

/// The headline figures of an artifact, which `lsi show` prints.
pub const SUMMARY: &str = "summary.json";
/// The tensors of a trained network.
pub const WEIGHTS: &str = "weights.safetensors";
