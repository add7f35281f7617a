//! What stays in memory from one half of a round to the next. All of it can be made again from artifacts.

use std::path::{Path, PathBuf};

use anyhow::Result;
use lsi_artifacts::pairs::{Pairs, pair_sets};

use super::acting::Episodes;
use super::record::{Means, Record};
use crate::Params;
use crate::learn::Learner;
use crate::replay::Replay;

pub(crate) struct Resident {
    replay: Replay,
    /// The artifacts that went into the replay.
    replayed: Vec<PathBuf>,
    pub(super) held: Option<Held>,
}

/// A learner, and what has been done since it was saved.
pub(super) struct Held {
    pub learner: Learner,
    /// That of its last checkpoint.
    pub record: Record,
    /// The next round's play, if it got a head start.
    pub played: Option<Result<Episodes>>,
    /// The figures of the next round's updates, if those ran while it acted.
    pub updated: Option<Means>,
}

impl Held {
    pub fn new(learner: Learner, record: Record) -> Self {
        Self { learner, record, played: None, updated: None }
    }
}

impl Resident {
    pub fn new(params: &Params) -> Self {
        Self { replay: Replay::new(params), replayed: Vec::new(), held: None }
    }

    /// It reads only the artifacts that it does not hold yet.
    pub(super) fn replay_of(&mut self, pairs: &[&Path]) -> Result<&Replay> {
        if !pairs.iter().take(self.replayed.len()).eq(&self.replayed) {
            self.replay.clear();
            self.replayed.clear();
        }
        for artifact in &pairs[self.replayed.len()..] {
            for set in pair_sets(artifact)? {
                self.replay.push(&Pairs::read(&set)?);
            }
            self.replayed.push(artifact.to_path_buf());
        }
        Ok(&self.replay)
    }
}
