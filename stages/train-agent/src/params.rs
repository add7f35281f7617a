use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// Steps that the agent plays, rounded up to whole rounds. The `relabel.steps` random ones come on top. Raising it carries on.
    #[schemars(range(max = 1_000_000_000))]
    pub steps: usize,
    /// Steps in a round of acting and then learning. A crash loses one round at most.
    #[schemars(range(min = 1, max = 100_000))]
    pub round: usize,
    /// Steps after which a training episode is cut off, so that a lost agent starts again. 0: never.
    #[schemars(range(max = 100_000))]
    pub cut: usize,
    /// Environment steps for each update.
    #[schemars(range(min = 1, max = 100_000))]
    pub steps_per_update: usize,
    /// Updates on `relabel`'s pairs before the first round.
    #[schemars(range(max = 1_000_000))]
    pub pretrain: usize,
    /// Whether the world model learns jumps and imagination takes them.
    pub jumps: bool,
    /// Whether a jump lands on a real frame, in place of the zoomed one: where it was reached, or else 16 steps on.
    pub real_landings: bool,
    /// Whether the intrinsic reward is paid.
    pub intrinsic: bool,
    /// Whether the agent sees the affordance map.
    pub map: bool,
    /// Whether a round acts while it learns, and so learns from the rounds before it only. It pays on a GPU.
    pub overlap: bool,
    /// The id of pairs (`relabel`, `train-agent` or one round) to learn from without acting.
    pub offline: Option<String>,
    /// Weights to start from: the id of a `train-agent` artifact, or the authors' `latest.pt`.
    pub init: Option<String>,
    /// The replay buffer's size in megabytes. The oldest episodes leave first.
    #[schemars(range(min = 1, max = 4_000_000))]
    pub replay_mb: usize,
    /// Every nth round's checkpoint is kept, as is the last of each run.
    #[schemars(range(min = 1))]
    pub keep_every: usize,
    /// Seeds the weights, the worlds, the batches and the sampling.
    pub seed: u64,
    pub model: ModelParams,
    pub learning: Learning,
}

impl Params {
    /// Whether the agent needs a scorer and a U-Net.
    pub fn uses_labels(&self) -> bool {
        self.map || self.intrinsic || self.jumps
    }

    pub(crate) fn updates_in(&self, round: usize) -> usize {
        let by_end_of = |round: usize| round * self.round / self.steps_per_update;
        if round == 0 { self.pretrain } else { by_end_of(round) - by_end_of(round - 1) }
    }

    pub fn entropy_bonus_in(&self, round: usize) -> f64 {
        let Exploration { entropy, half_life } = self.learning.exploration;
        let early = entropy * 0.5f64.powf((round * self.round) as f64 / half_life as f64);
        self.learning.entropy.max(early)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelParams {
    /// The size of the recurrent state.
    #[schemars(range(min = 1, max = 16_384))]
    pub deter: i64,
    /// The width of the layers around the recurrent cell.
    #[schemars(range(min = 1, max = 8192))]
    pub hidden: i64,
    /// Categorical latents.
    #[schemars(range(min = 1, max = 256))]
    pub stoch: i64,
    /// Classes in each latent.
    #[schemars(range(min = 2, max = 256))]
    pub classes: i64,
    /// Channels of the first convolution. Each later one doubles them.
    #[schemars(range(min = 1, max = 256))]
    pub depth: i64,
    /// With 4 or 8, the first layer takes squares of that side whole. That is cheaper than the convolutions that it replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<i64>,
    /// The width of the heads, the actor and the critic.
    #[schemars(range(min = 1, max = 8192))]
    pub units: i64,
    /// Whether the world model also predicts each reward before it sees the frame, and the return to come. Unset: no.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foresight: Option<bool>,
    /// Hidden layers in each head.
    #[schemars(range(min = 1, max = 16))]
    pub head_layers: usize,
    /// Hidden layers in the actor.
    #[schemars(range(min = 1, max = 16))]
    pub actor_layers: usize,
    /// Hidden layers in the critic.
    #[schemars(range(min = 1, max = 16))]
    pub critic_layers: usize,
    /// Layers that encode the last reward as an input. With 0 the agent sees only pixels and the map.
    #[schemars(range(max = 16))]
    pub reward_layers: usize,
    /// The width of those layers.
    #[schemars(range(min = 1, max = 8192))]
    pub reward_units: i64,
    /// Bins of the two-hot heads.
    #[schemars(range(min = 3, max = 1023))]
    pub bins: i64,
    /// The bins run from minus this to this, in symlog units. It is raised if the first episodes' returns lie beyond it.
    #[schemars(range(min = 0.1, max = 40.0))]
    pub bin_limit: f64,
    /// What the environment's rewards are multiplied by.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub reward_scale: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Learning {
    /// Sequences in a batch.
    #[schemars(range(min = 1, max = 1024))]
    pub batch: usize,
    /// Steps in a sequence.
    #[schemars(range(min = 2, max = 1024))]
    pub length: usize,
    /// The most jump pairs in a batch.
    #[schemars(range(min = 1, max = 65_536))]
    pub jump_pairs: usize,
    /// States in an imagined rollout.
    #[schemars(range(min = 2, max = 256))]
    pub horizon: usize,
    /// The chance that imagination jumps where the jump head fires.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub jump_chance: f64,
    /// The most extra rollouts that start where imagined jumps land.
    #[schemars(range(max = 65_536))]
    pub restarts: i64,
    /// The discount for each step, in learning and in a jump's mean reward.
    #[schemars(range(min = 0.01, max = 0.9999))]
    pub gamma: f64,
    /// The lambda of the returns.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub lambda: f64,
    /// The weight of the actor's entropy bonus.
    #[schemars(range(min = 0.0, max = 10.0))]
    pub entropy: f64,
    /// Advantages are divided by the range of returns, or by this if it is larger.
    #[schemars(range(min = 1e-6, max = 1e6))]
    pub return_floor: f64,
    /// The world model's rate.
    #[schemars(range(min = 0.0))]
    pub model_rate: f64,
    /// Adam's rate for the actor and the critic.
    #[schemars(range(min = 0.0))]
    pub behaviour_rate: f64,
    /// Whether the world model's hidden layers learn by Muon. Otherwise all of it learns by Adam.
    pub muon: bool,
    /// The most rows of a matrix that Muon evens out together. Fewer are faster. Unset: all.
    #[schemars(range(min = 8, max = 16_384))]
    pub muon_block: Option<i64>,
    pub exploration: Exploration,
    pub on_replay: OnReplay,
    pub draws: Draws,
    pub losses: Losses,
}

/// A larger entropy bonus at the start, which falls to `entropy`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exploration {
    /// The weight of the entropy bonus in the first round, if it is the larger one.
    #[schemars(range(min = 0.0, max = 10.0))]
    pub entropy: f64,
    /// Environment steps in which that weight halves.
    #[schemars(range(min = 1))]
    pub half_life: usize,
}

/// What the actor and the critic learn from the batch's real steps, beside imagination.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnReplay {
    /// The weight of the critic's loss on the returns of real steps.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub critic: f64,
    /// The weight with which the actor imitates the real actions that did better than the critic expects.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub actor: f64,
}

/// Shares of a batch's sequences. The rest are drawn evenly from the replay.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draws {
    /// The share of a batch that starts at a step with a high affordance score. It needs `train-agent.map`.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub promising: f64,
    /// The share of a batch that leads up to a positive reward, while the replay holds few.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub rewarded: f64,
    /// The chance that any other sequence carries on, with its state, from the batch before.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub onward: f64,
}

/// The weights of the world model's losses.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Losses {
    /// The weight of the image's loss.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub image: f64,
    /// The weight of the map's loss.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub map: f64,
    /// The weight of the losses of the reward and the end.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub outcome: f64,
    /// The weight of the intrinsic reward's loss.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub intrinsic: f64,
    /// The weight of the divergence that trains the prior.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub dynamics: f64,
    /// The weight of the divergence that trains the posterior.
    #[schemars(range(min = 0.0, max = 1e6))]
    pub representation: f64,
}
