//! The networks. Tensors are named as in the authors' checkpoints, so that those load.

mod actions;
mod codec;
mod distributions;
pub mod fused;
mod layers;
mod rssm;
mod unrolled;

pub use actions::{ActionDistribution, ActionLayout};
use anyhow::{Result, ensure};
pub use distributions::{Categorical, Sampling, TwoHot, symlog};
pub use layers::Head;
pub(crate) use layers::OUTPUT_LAYER;
use lsi_artifacts::spaces::{ActionSpace, Spaces, is_zero};
use lsi_nn::{Init, Scope};
pub use rssm::{Latent, Rssm};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};
pub use unrolled::{Product, Unrolled};

use self::codec::{Decoder, Encoder};
use crate::ModelParams;

pub const WORLD_MODEL: &str = "_wm";
pub(crate) const ACTOR: &str = "_task_behavior.actor";
pub(crate) const CRITIC: &str = "_task_behavior.value";
pub(crate) const SLOW_CRITIC: &str = "_task_behavior._slow_value";
/// An interval of 1,000 steps is 6.9 in symlog units, whatever the rewards' range is.
const INTERVAL_LIMIT: f64 = 7.0;

/// All that it takes to rebuild an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentConfig {
    pub model: ModelParams,
    pub actions: ActionSpace,
    /// How many numbers it observes beside the picture.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub vector: usize,
    /// The side of its frames and maps.
    pub side: usize,
    pub sees_map: bool,
}

impl AgentConfig {
    /// An agent of pictures alone plays where there are vectors too.
    pub fn check_fits(&self, spaces: &Spaces) -> Result<()> {
        let Self { actions, vector, .. } = self;
        ensure!(
            *actions == spaces.actions,
            "the agent has {actions}, and the environment has {}",
            spaces.actions
        );
        ensure!(
            *vector == 0 || *vector == spaces.vector,
            "the agent observes {vector} numbers beside the picture, and the environment gives {}\nhint: see `env.vectors`",
            spaces.vector
        );
        Ok(())
    }
}

pub struct WorldModel {
    pub encoder: Encoder,
    pub dynamics: Rssm,
    pub decoder: Decoder,
    /// Predicts the symlog of the vector, if there is one.
    pub vector: Option<Head>,
    pub reward: Head,
    /// Only for `model.foresight`. The critic is another network, whose gradient stops at the state.
    pub value: Option<Head>,
    pub intrinsic: Head,
    pub end: Head,
    pub jump: Head,
    /// These two read the states before and after a jump.
    pub interval: Head,
    pub reward_between: Head,
}

pub struct Agent {
    pub config: AgentConfig,
    pub world: WorldModel,
    pub actions: ActionLayout,
    pub actor: Head,
    pub critic: Head,
    pub slow_critic: Head,
    /// The running 5th and 95th percentiles of the returns.
    pub return_range: Tensor,
    pub reward_bins: TwoHot,
    pub interval_bins: TwoHot,
}

impl Agent {
    pub fn new(scope: &Scope, config: &AgentConfig) -> Self {
        let (model, world) = (&config.model, scope.at(WORLD_MODEL));
        let features = model.stoch * model.classes + model.deter;
        // Two-hot heads start at zero, so that early rewards and values are not noise.
        let head = |path: &str, name: &str, inputs: i64, outputs: i64| {
            let gain = if outputs == 1 { 1.0 } else { 0.0 };
            Head::new(
                &world.at("heads").at(path),
                name,
                [inputs, model.units, outputs],
                model.head_layers,
                gain,
            )
        };
        let critic = |path: &str| {
            Head::new(&scope.at(path), "Value", [features, model.units, model.bins], model.critic_layers, 0.0)
        };
        let actions = ActionLayout::new(&config.actions);
        let encoder = Encoder::new(&world.at("encoder"), config);
        Self {
            config: config.clone(),
            world: WorldModel {
                dynamics: Rssm::new(&world.at("dynamics"), model, &actions, encoder.width),
                encoder,
                decoder: Decoder::new(&world.at("heads.decoder._cnn"), config, features),
                vector: (config.vector > 0).then(|| head("vector", "Vector", features, config.vector as i64)),
                reward: head("reward", "Reward", features, model.bins),
                value: (model.foresight == Some(true)).then(|| head("value", "Value", features, model.bins)),
                intrinsic: head("intrinsic", "Intrinsic", features, model.bins),
                end: head("end", "End", features, 1),
                jump: head("jump", "Jump", features, 1),
                interval: head("jumping_steps", "jumping_steps", 2 * features, model.bins),
                reward_between: head("accumulated_reward", "accumulated_reward", 2 * features, model.bins),
            },
            actor: Head::new(
                &scope.at(ACTOR),
                "Actor",
                [features, model.units, actions.outputs()],
                model.actor_layers,
                0.01,
            ),
            actions,
            critic: critic(CRITIC),
            slow_critic: critic(SLOW_CRITIC),
            return_range: scope.get("_task_behavior.ema_vals", &[2], Init::Constant(0.0)),
            reward_bins: TwoHot { bins: model.bins, limit: model.bin_limit },
            interval_bins: TwoHot { bins: model.bins, limit: model.bin_limit.max(INTERVAL_LIMIT) },
        }
    }

    pub fn device(&self) -> Device {
        self.return_range.device()
    }

    pub fn policy(&self, features: &Tensor) -> ActionDistribution {
        self.actions.distribution(&self.actor.forward(features))
    }

    pub(crate) fn value(&self, features: &Tensor) -> Tensor {
        self.reward_bins.mean(&self.critic.forward(features))
    }

    /// What arriving in these states pays.
    pub(crate) fn reward(&self, features: &Tensor, with_intrinsic: bool) -> Tensor {
        let mean = |head: &Head| self.reward_bins.mean(&head.forward(features));
        let reward = mean(&self.world.reward);
        if with_intrinsic { reward + mean(&self.world.intrinsic) } else { reward }
    }
}
