//! One update: the world model learns from replay, and the actor and critic from its imagination.

mod batch;
mod behaviour;
mod foresight;
mod imagine;
mod muon;
mod on_replay;
mod optimizer;
mod recorded;
mod returns;
mod train;
mod world_loss;

use anyhow::Result;
pub use batch::{Batch, Jumps, Rows};
pub use behaviour::BehaviourLoss;
pub use imagine::{Imagination, Rollouts};
use lsi_nn::{Adam, Placement, Source, Weights};
pub use muon::Muon;
pub use on_replay::Played;
pub use returns::{discount_weights, lambda_returns, sum_between};
use tch::Tensor;
pub use world_loss::WorldLoss;

use self::behaviour::{Behaviour, Starts};
use self::optimizer::Optimizer;
use self::recorded::Recording;
use crate::model::{Agent, AgentConfig, Latent, Sampling, WORLD_MODEL};
use crate::{Learning, Losses};

/// Named scalars, still on the device.
pub type Figures = Vec<(&'static str, Tensor)>;

pub struct Learner {
    /// In 32 bits. The networks compute with these same tensors, or with rounded copies.
    pub weights: Weights,
    world: World,
    behaviour: Behaviour,
    recording: Recording,
}

/// The half of a learner that trains the world model.
struct World {
    agent: Agent,
    optimizer: Optimizer,
    losses: Losses,
    /// The last state of each sequence. It is written in place, as a CUDA graph needs.
    carried: Latent,
}

impl World {
    /// Computes the gradients, and changes no weight.
    fn backward(&self, batch: &Batch, sampling: Sampling) -> (Figures, Starts) {
        let loss = WorldLoss::new(&self.agent, batch, Some(&self.carried), &self.losses, sampling);
        loss.total.backward();
        let states = loss.states.map(Tensor::detach);
        let last = states.map(|rows| rows.narrow(0, batch.steps() - batch.sequences, batch.sequences));
        self.carried.deter.shallow_clone().copy_(&last.deter);
        self.carried.stoch.shallow_clone().copy_(&last.stoch);
        let starts = Starts {
            states,
            is_terminal: batch.rows.is_terminal.shallow_clone(),
            weights: batch.rows.weights.shallow_clone(),
            may_jump: batch.jumps.is_some(),
            pays_intrinsic: batch.rows.intrinsic.is_some(),
            played: Played::new(batch),
        };
        (loss.figures(batch), starts)
    }

    fn step(&self, mut figures: Figures, side_by_side: bool) -> Result<Figures> {
        figures.push(("model_gradient", self.optimizer.step(side_by_side)?));
        Ok(figures)
    }
}

impl Learner {
    pub fn new(
        config: &AgentConfig,
        weights: Weights,
        learning: &Learning,
        placement: Placement,
    ) -> Result<Self> {
        let (agent, working) = Weights::load(&weights, placement, |scope| Agent::new(scope, config))?;
        let optimizer = Optimizer::new(weights.under(WORLD_MODEL), &working, learning);
        // Each half has its own handles on the same tensors, so that each can have a thread.
        let behaviour = Behaviour::new(
            Weights::load(&working, placement, |scope| Agent::new(scope, config))?,
            &weights,
            learning,
        );
        let carried =
            agent.world.dynamics.initial().map(|row| row.detach().repeat([learning.batch as i64, 1]));
        let world = World { agent, optimizer, losses: learning.losses, carried };
        Ok(Self { weights, world, behaviour, recording: Recording::WarmingUp { updates: 0 } })
    }

    pub fn agent(&self) -> &Agent {
        &self.world.agent
    }

    /// The agent as it is now, for acting. Later updates do not change it.
    pub fn snapshot(&self) -> Result<Agent> {
        let placement = Placement::fast(self.agent().device());
        let (agent, _) = Weights::load(&self.weights.copied(), placement, |scope| {
            Agent::new(scope, &self.agent().config)
        })?;
        Ok(agent)
    }

    pub fn set_entropy_bonus(&mut self, weight: f64) {
        drop(self.behaviour.entropy_bonus.fill_(weight));
    }

    /// It reads nothing back from the device, and its shapes follow from the batch's alone.
    pub fn update(&self, batch: &Batch) -> Result<Figures> {
        let (figures, starts) = self.world.backward(batch, Sampling::Random);
        Ok(self.world.step(figures, false)?.into_iter().chain(self.behaviour.update(starts)?).collect())
    }

    pub fn optimizer_state(&self) -> Weights {
        let states = [self.world.optimizer.state(), self.behaviour.optimizers.each_ref().map(Adam::state)];
        Weights(states.into_iter().flatten().flat_map(|state| state.0).collect())
    }

    pub fn restore_optimizers(&self, source: &dyn Source) -> Result<()> {
        let mut state = self.optimizer_state().0.into_iter();
        state.try_for_each(|(name, mut tensor)| Ok(tensor.f_copy_(&source.read(&name)?)?))
    }
}
