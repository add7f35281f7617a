//! The numbers of each step that only some environments have.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use crate::array::Field;
use crate::episodes::Step;
use crate::spaces::Action;

/// `[step, part]`: the action that led to each step, unless one integer holds it. Zeros at a reset.
const ACTIONS: Field<f32> = Field::new("actions.zarr");
/// `[step, number]`
const VECTORS: Field<f32> = Field::new("vectors.zarr");
/// `[step, entry]`: NaN where the environment did not give it.
const INFO: Field<f32> = Field::new("info.zarr");
pub const EXTRAS: [Field<f32>; 3] = [ACTIONS, VECTORS, INFO];

/// Each has a row for every step, or none at all.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub actions: Vec<Action>,
    pub vectors: Vec<Vec<f32>>,
    pub info: Vec<Vec<f32>>,
}

impl Extras {
    /// The action that led to `step`, which is this `row`.
    pub fn action(&self, step: &Step, row: usize) -> Option<Action> {
        match step.action {
            Some(index) => Some(vec![index as f32]),
            None => self.actions.get(row).filter(|_| !step.is_first).cloned(),
        }
    }

    /// Empty if there are none.
    pub fn vector(&self, row: usize) -> Vec<f32> {
        self.vectors.get(row).cloned().unwrap_or_default()
    }

    pub fn append(&mut self, other: Self) {
        self.actions.extend(other.actions);
        self.vectors.extend(other.vectors);
        self.info.extend(other.info);
    }

    pub fn read(folder: &Path, rows: Range<usize>) -> Result<Self> {
        let read = |field: Field<f32>| match field.is_in(folder) {
            true => field.open(folder)?.read_rows(rows.clone()),
            false => Ok(Vec::new()),
        };
        Ok(Self { actions: read(ACTIONS)?, vectors: read(VECTORS)?, info: read(INFO)? })
    }

    /// Writes the first `rows`.
    pub fn write(&self, folder: &Path, rows: usize, shard_rows: usize) -> Result<()> {
        for (field, values) in [(ACTIONS, &self.actions), (VECTORS, &self.vectors), (INFO, &self.info)] {
            if let Some(first) = values.first() {
                field.write(folder, &[first.len()], shard_rows, values[..rows].iter().map(Vec::as_slice))?;
            }
        }
        Ok(())
    }
}
