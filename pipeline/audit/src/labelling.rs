//! The pairs of an artifact, without their pictures.

use std::path::PathBuf;

use anyhow::{Context, Result};
use lsi_artifacts::pairs::{Evidence, JumpPair, pair_sets};
use lsi_artifacts::table;
use rayon::prelude::*;

use crate::tables::Run;

/// `relabel`'s pairs, or one round's.
pub struct Set {
    pub folder: PathBuf,
    pub evidence: Vec<Evidence>,
    pub jumps: Vec<JumpPair>,
}

/// Those of the agent if the run has one, and otherwise `relabel`'s.
pub fn read_sets(run: &Run) -> Result<Vec<Set>> {
    let artifact = run.stage("train-agent").or_else(|| run.stage("relabel"));
    let artifact = artifact.with_context(|| {
        format!("`{}` has no pairs\nhint: give `relabel`, or a stage after it", run.0[0].name)
    })?;
    let read = |folder: PathBuf| {
        let (evidence, jumps) = rayon::join(|| table::read(&folder), || table::read(&folder));
        Ok(Set { evidence: evidence?, jumps: jumps?, folder })
    };
    pair_sets(&artifact.path)?.into_par_iter().map(read).collect()
}
