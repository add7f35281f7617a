//! An agent's files, ours and the authors'.

use std::path::Path;

use anyhow::Result;
use lsi_artifacts::{WEIGHTS, files};
use lsi_nn::{Safetensors, Source, TorchFile, Weights};
use tch::Device;

use crate::Learning;
use crate::learn::Learner;
use crate::model::{Agent, AgentConfig};

pub(crate) const CONFIG: &str = "agent.json";
const OPTIMIZER: &str = "optimizer.safetensors";

/// From a `train-agent` artifact or one of its checkpoints.
pub fn load_agent(folder: &Path, device: Device) -> Result<(Agent, Weights)> {
    let config: AgentConfig = files::read_json(&folder.join(CONFIG))?;
    Weights::load(&Safetensors::open(&folder.join(WEIGHTS))?, device, |scope| Agent::new(scope, &config))
}

/// The weights in an artifact's folder, or in the authors' `latest.pt`.
pub(crate) fn open_weights(path: &Path) -> Result<Box<dyn Source>> {
    if path.is_dir() {
        return Ok(Box::new(Safetensors::open(&path.join(WEIGHTS))?));
    }
    Ok(Box::new(TorchFile::open(path, |key| {
        Some(key.strip_prefix("agent_state_dict.")?.replace("_orig_mod.", ""))
    })?))
}

impl Learner {
    pub(crate) fn load(folder: &Path, learning: &Learning, device: Device) -> Result<Self> {
        let (agent, weights) = load_agent(folder, device)?;
        let learner = Self::new(agent, weights, learning);
        learner.restore_optimizers(&Safetensors::open(&folder.join(OPTIMIZER))?)?;
        Ok(learner)
    }

    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        self.weights.save(&folder.join(WEIGHTS))?;
        self.optimizer_state().save(&folder.join(OPTIMIZER))?;
        files::write_json(&folder.join(CONFIG), &self.agent.config)
    }
}
