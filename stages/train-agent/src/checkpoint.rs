//! An agent's files, ours and the authors'.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::spaces::ActionSpace;
use lsi_artifacts::{WEIGHTS, files, table};
use lsi_engine::{Job, Node};
use lsi_nn::{Placement, Safetensors, Source, TorchFile, Weights};
use tch::Device;

use crate::learn::Learner;
use crate::model::{Agent, AgentConfig};
use crate::{Learning, ModelParams};

/// What the authors' agents are paid for success, where our environments pay 1.
pub const AUTHORS_REWARD: f32 = 2.0;
pub(crate) const CONFIG: &str = "agent.json";
const OPTIMIZER: &str = "optimizer.safetensors";

/// From a `train-agent` artifact or one of its checkpoints.
pub fn read_config(folder: &Path) -> Result<AgentConfig> {
    files::read_json(&folder.join(CONFIG))
}

pub fn load_agent(folder: &Path, placement: impl Into<Placement>) -> Result<(Agent, Weights)> {
    let config = read_config(folder)?;
    Weights::load(&Safetensors::open(&folder.join(WEIGHTS))?, placement, |scope| Agent::new(scope, &config))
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

/// A `train-agent` node that holds the authors' `latest.pt`, with the sizes read from its tensors.
pub fn checkpoint_node(path: PathBuf) -> Node {
    let read = path.clone();
    let node = Node::new("train-agent", move |job| {
        let source = open_weights(&read)?;
        let config = infer_config(source.as_ref())?;
        Weights::load(source.as_ref(), Device::Cpu, |scope| Agent::new(scope, &config))?
            .1
            .save(&job.out().join(WEIGHTS))?;
        table::write::<Metric>(job.out(), &[])?;
        files::write_json(&job.out().join(CONFIG), &config)
    });
    node.files("import", [path])
}

fn infer_config(source: &dyn Source) -> Result<AgentConfig> {
    let side = |name: &str, axis: usize| {
        source
            .shape(name)
            .and_then(|shape| shape.get(axis).copied())
            .with_context(|| format!("tensor `{name}` is missing"))
    };
    let count = |name: &dyn Fn(usize) -> String| {
        (0..).take_while(|index| source.shape(&name(*index)).is_some()).count()
    };
    let layers = |path: &str| count(&|index| format!("{path}_linear{index}.weight"));
    let latents = side("_wm.dynamics._imgs_stat_layer.bias", 0)?;
    // The file has only the product of the two. The authors' are equal, so the most even split is taken.
    let stoch = (1..=latents.isqrt()).rfind(|stoch| latents % stoch == 0).context("it has no latents")?;
    let model = ModelParams {
        deter: side("_wm.dynamics.W", 1)?,
        hidden: side("_wm.dynamics._imgs_stat_layer.weight", 1)?,
        stoch,
        classes: latents / stoch,
        depth: side("_wm.encoder._cnn.layers.0.weight", 0)?,
        patch: None,
        foresight: None,
        units: side("_task_behavior.actor.mean_layer.weight", 1)?,
        head_layers: layers("_wm.heads.reward.layers.Reward"),
        actor_layers: layers("_task_behavior.actor.layers.Actor"),
        critic_layers: layers("_task_behavior.value.layers.Value"),
        reward_layers: layers("_wm.encoder._mlp.layers.Encoder"),
        reward_units: side("_wm.encoder._mlp.layers.Encoder_linear0.weight", 0).unwrap_or(1),
        bins: 255,
        bin_limit: 20.0,
        reward_scale: AUTHORS_REWARD,
    };
    Ok(AgentConfig {
        model,
        actions: ActionSpace::Discrete(side("_task_behavior.actor.mean_layer.bias", 0)? as usize),
        vector: 0,
        side: 64,
        sees_map: true,
    })
}

impl Learner {
    pub(crate) fn load(folder: &Path, learning: &Learning, device: Device) -> Result<Self> {
        let (agent, weights) = load_agent(folder, device)?;
        let learner = Self::new(&agent.config, weights, learning, Placement::fast(device))?;
        learner.restore_optimizers(&Safetensors::open(&folder.join(OPTIMIZER))?)?;
        Ok(learner)
    }

    /// The tensors are written while the next round acts. Nothing updates them until that is done.
    pub(crate) fn save(&self, job: &Job) -> Result<()> {
        for (file, tensors) in [(WEIGHTS, self.weights.detached()), (OPTIMIZER, self.optimizer_state())] {
            job.write_later(move |folder| tensors.save(&folder.join(file)));
        }
        files::write_json(&job.out().join(CONFIG), &self.agent().config)
    }
}
