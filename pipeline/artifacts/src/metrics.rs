//! Training curves, one row for each figure so that new figures need no new columns.

use serde::{Deserialize, Serialize};

use crate::table::Row;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metric {
    pub update: u64,
    /// Environment steps so far, where there is an environment.
    pub step: Option<u64>,
    pub name: String,
    pub value: f64,
}

impl Row for Metric {
    const FILE: &'static str = "metrics.parquet";
}
