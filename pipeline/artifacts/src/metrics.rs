//! Training curves, one row for each figure so that new figures need no new columns.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::table::Row;

const LOG_EVERY: usize = 25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub update: u64,
    /// Environment steps so far, where there is an environment.
    pub step: Option<u64>,
    pub name: String,
    pub value: f64,
}

impl Metric {
    /// The `loss` row that is due after `update` of `updates`, if any. The last always has one.
    pub fn loss(update: usize, updates: usize, read: impl FnOnce() -> f64) -> Result<Option<Self>> {
        let Some(value) = (updates - 1 - update).is_multiple_of(LOG_EVERY).then(read) else {
            return Ok(None);
        };
        ensure!(value.is_finite(), "the loss is {value} at update {update}");
        Ok(Some(Self { update: update as u64 + 1, step: None, name: "loss".to_owned(), value }))
    }
}

impl Row for Metric {
    const FILE: &'static str = "metrics.parquet";
}
