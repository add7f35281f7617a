//! The two halves of a round: acting, which makes pairs, and learning, which makes a checkpoint.
//! Each depends on artifacts and a seed alone, so a resumed run goes exactly as one left alone.

mod acting;
mod learning;
mod play;
mod record;
mod resident;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use lsi_artifacts::files;
use lsi_artifacts::pairs::pair_sets;
use lsi_artifacts::spaces::{SPACES, Spaces};
use lsi_engine::{Job, NodeId};
use lsi_env::Environment;
use lsi_nn::DeviceChoice;
use lsi_relabel::{Models, Rules};
pub(crate) use resident::Resident;

use crate::Params;
use crate::model::AgentConfig;

/// What all the rounds of a run share.
pub(crate) struct Training {
    pub params: Params,
    pub env: Rc<Environment>,
    /// Unset if the agent uses no labels.
    pub models: Option<Models>,
    pub device: DeviceChoice,
    /// The weights to start from.
    pub init: Option<PathBuf>,
    /// The folder for TensorBoard. Its files hold times, so they are no part of any artifact.
    pub events: PathBuf,
    pub resident: RefCell<Resident>,
}

/// The inputs of one half of a round.
#[derive(Clone)]
pub(crate) struct Round {
    /// Round 0 only learns, from the first pairs.
    pub number: usize,
    /// That of the round before.
    pub checkpoint: Option<NodeId>,
    /// All that exist by then, oldest first.
    pub pairs: Vec<NodeId>,
}

impl Round {
    fn newest_pairs<'a>(&self, job: &'a Job) -> &'a Path {
        job.input(self.pairs[self.pairs.len() - 1])
    }
}

impl Training {
    pub fn config(&self, spaces: Spaces, side: usize) -> AgentConfig {
        AgentConfig {
            model: self.params.model.clone(),
            actions: spaces.actions,
            vector: spaces.vector,
            side,
            sees_map: self.params.map,
        }
    }

    /// The configuration of an agent for these pairs.
    pub fn config_for(&self, pairs: &Path) -> Result<AgentConfig> {
        let set = &pair_sets(pairs)?[0];
        Ok(self.config(files::read_json(&set.join(SPACES))?, Rules::read(set)?.size))
    }
}
