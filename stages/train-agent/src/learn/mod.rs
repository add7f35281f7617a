//! One update: the world model learns from replay, and the actor and critic from its imagination.

mod batch;
mod behaviour;
mod imagine;
mod returns;
mod world_loss;

use anyhow::Result;
pub use batch::{Batch, Jumps, Rows, centred};
pub use imagine::{Imagination, Rollouts};
use lsi_nn::{Adam, Source, Weights};
pub use returns::{discount_weights, lambda_returns, sum_between};
use tch::Tensor;
pub use world_loss::WorldLoss;

use self::behaviour::BehaviourLoss;
use crate::Learning;
use crate::model::{ACTOR, Agent, CRITIC, SLOW_CRITIC, Sampling, WORLD_MODEL};

/// How far the slow critic moves towards the critic at each update.
const SLOW_CRITIC_RATE: f64 = 0.02;

/// Named scalars, still on the device.
pub type Figures = Vec<(&'static str, Tensor)>;

pub struct Learner {
    pub agent: Agent,
    pub weights: Weights,
    learning: Learning,
    /// For the world model, the actor and the critic.
    optimizers: [Adam; 3],
}

impl Learner {
    pub fn new(agent: Agent, weights: Weights, learning: &Learning) -> Self {
        let optimizers = [(WORLD_MODEL, 1e-8, 1000.0), (ACTOR, 1e-5, 100.0), (CRITIC, 1e-5, 100.0)]
            .map(|(prefix, epsilon, clip)| Adam::new(&weights.under(prefix), epsilon, clip));
        Self { agent, weights, learning: learning.clone(), optimizers }
    }

    pub fn update(&self, batch: &Batch) -> Result<Figures> {
        let (agent, learning, [model, actor, critic]) = (&self.agent, &self.learning, &self.optimizers);
        let world = WorldLoss::new(agent, batch, Sampling::Random);
        world.total.backward();
        let mut figures = world.figures(batch);
        figures.push(("model_gradient", model.step(learning.model_rate)?));

        let Learning { horizon, restarts, gamma, .. } = *learning;
        let imagination = Imagination {
            agent,
            horizon,
            jump_chance: batch.jumps.as_ref().map(|_| learning.jump_chance),
            restarts,
            gamma,
        };
        let rollouts = tch::no_grad(|| {
            imagination.run(world.states.map(Tensor::detach), &batch.rows.is_terminal, &batch.rows.weights)
        });
        let behaviour = BehaviourLoss::new(agent, &rollouts, learning);
        (&behaviour.actor + &behaviour.critic).backward();
        figures.extend(behaviour.figures.into_iter().chain(rollouts.figures()));
        figures.push(("actor_gradient", actor.step(learning.behaviour_rate)?));
        figures.push(("critic_gradient", critic.step(learning.behaviour_rate)?));

        for (mut slow, fast) in
            self.weights.under(SLOW_CRITIC).0.into_values().zip(self.weights.under(CRITIC).0.values())
        {
            slow.f_lerp_(&fast.detach(), SLOW_CRITIC_RATE).map(drop)?;
        }
        Ok(figures)
    }

    pub fn optimizer_state(&self) -> Weights {
        Weights(self.optimizers.iter().flat_map(|adam| adam.state().0).collect())
    }

    pub fn restore_optimizers(&self, source: &dyn Source) -> Result<()> {
        self.optimizers.iter().try_for_each(|adam| adam.restore(source))
    }
}
