use anyhow::Result;
use lsi_nn::{Adam, Weights};
use tch::{Kind, Tensor};

use super::{Figures, Imagination, Played, Rollouts, discount_weights, lambda_returns};
use crate::model::{ACTOR, Agent, CRITIC, Latent, SLOW_CRITIC, TwoHot};
use crate::{Learning, OnReplay};

/// How far the slow critic moves towards the critic at each update.
const SLOW_CRITIC_RATE: f64 = 0.02;
const RETURN_PERCENTILES: [f64; 2] = [0.05, 0.95];
const RETURN_RANGE_RATE: f64 = 0.01;

/// The real states that imagination starts from.
pub(super) struct Starts {
    pub states: Latent,
    pub is_terminal: Tensor,
    pub weights: Tensor,
    pub may_jump: bool,
    pub pays_intrinsic: bool,
    pub played: Played,
}

/// The half of a learner that trains the actor and the critic. It only reads the world model.
pub(super) struct Behaviour {
    agent: Agent,
    learning: Learning,
    /// It falls from round to round, so it is a tensor, which a CUDA graph reads anew each time.
    pub entropy_bonus: Tensor,
    /// For the actor and the critic.
    pub optimizers: [Adam; 2],
    /// Each weight of the slow critic, with its working copy and the critic's weight.
    slow: Vec<[Tensor; 3]>,
}

impl Behaviour {
    pub fn new((agent, working): (Agent, Weights), weights: &Weights, learning: &Learning) -> Self {
        let optimizers =
            [ACTOR, CRITIC].map(|prefix| Adam::mixed(&weights.under(prefix), &working, 1e-5, 100.0));
        let pairs = weights.under(SLOW_CRITIC).0.into_iter().zip(weights.under(CRITIC).0.into_values());
        let slow = pairs.map(|((name, slow), fast)| [slow, working.0[&name].shallow_clone(), fast]).collect();
        let entropy_bonus = Tensor::from(learning.entropy as f32).to(agent.device());
        Self { agent, learning: learning.clone(), entropy_bonus, optimizers, slow }
    }

    pub fn update(&self, starts: Starts) -> Result<Figures> {
        let agent = &self.agent;
        let learning = &self.learning;
        let imagination = Imagination {
            agent,
            horizon: learning.horizon,
            jump_chance: starts.may_jump.then_some(learning.jump_chance),
            pays_intrinsic: starts.pays_intrinsic,
            restarts: learning.restarts,
            gamma: learning.gamma,
        };
        let rollouts = imagination.run(starts.states, &starts.is_terminal, &starts.weights);
        let BehaviourLoss { actor, critic, mut figures } =
            BehaviourLoss::new(agent, &rollouts, &starts.played, learning, &self.entropy_bonus);
        (actor + critic).backward();
        figures.extend(rollouts.figures());
        for (name, adam) in ["actor_gradient", "critic_gradient"].into_iter().zip(&self.optimizers) {
            figures.push((name, adam.step(learning.behaviour_rate)?));
        }
        let _no_grad = tch::no_grad_guard();
        for [slow, working, fast] in &self.slow {
            working.shallow_clone().f_copy_(&slow.shallow_clone().f_lerp_(fast, SLOW_CRITIC_RATE)?)?;
        }
        Ok(figures)
    }
}

/// The losses of the actor and the critic on imagined rollouts, and on the real steps that they start from.
pub struct BehaviourLoss {
    pub actor: Tensor,
    pub critic: Tensor,
    pub figures: Figures,
}

impl BehaviourLoss {
    /// Also moves the agent's running range of returns.
    pub fn new(
        agent: &Agent,
        rollouts: &Rollouts,
        played: &Played,
        learning: &Learning,
        entropy_bonus: &Tensor,
    ) -> Self {
        let Rollouts { features, reward, between, interval, end, .. } = rollouts;
        let bins = agent.reward_bins;
        let states = features.slice(0, 0, -1, 1); // [time, rollout, feature]
        let value_logits = agent.critic.forward(&states); // [time, rollout, bin]
        let values = bins.mean(&value_logits.detach()); // [time, rollout], as is all below
        let last_value = tch::no_grad(|| agent.value(&features.slice(0, -1, None, 1)));
        let next_values = Tensor::cat(&[values.slice(0, 1, None, 1), last_value], 0);
        let returns =
            lambda_returns([reward, between, interval], end, &next_values, learning.gamma, learning.lambda);
        let weights = discount_weights(end, interval, learning.gamma) * &rollouts.weights;
        let count = rollouts.weights.sum(Kind::Float) * states.size()[0];
        let mean = |values: Tensor, weights: &Tensor| (values * weights).sum(Kind::Float) / &count;

        // The critic learns the returns, and stays near its slow copy.
        let slow_values = bins.mean(&agent.slow_critic.forward(&states));
        let targets = bins.encode(&returns) + bins.encode(&slow_values);
        let mut critic = mean(TwoHot::cross_entropy(&value_logits, &targets), &weights);

        // The actor learns by REINFORCE, with advantages in units of the returns' range.
        let range = agent.return_range.shallow_clone().lerp_(&percentiles(&returns), RETURN_RANGE_RATE);
        let scale = (range.get(1) - range.get(0)).clamp_min(learning.return_floor);
        let advantages = (&returns - &values) / &scale;
        let policy = agent.actions.distribution(&rollouts.logits);
        let log_probs = policy.log_prob(&rollouts.actions);
        let entropy = policy.entropy();
        // No action causes a jump, and none matters once the episode is over.
        let chosen: Tensor = weights * (1.0 - &rollouts.jumped) * (1.0 - end);
        let mut actor = -mean(log_probs * advantages + entropy_bonus * &entropy, &chosen);

        // The rollouts' first states are the real ones.
        let OnReplay { critic: critic_weight, actor: actor_weight } = learning.on_replay;
        if critic_weight > 0.0 || actor_weight > 0.0 {
            let first = |rows: &Tensor| played.at_starts(&rows.get(0));
            let real_returns = played.returns(&returns.get(0), learning.gamma); // [time, sequence]
            critic += critic_weight * bins.loss(&first(&value_logits), &real_returns).mean(Kind::Float);
            let real_advantages = (real_returns - first(&values)) / &scale;
            let real_policy = agent.actions.distribution(&first(&rollouts.logits));
            actor += actor_weight * played.imitation_loss(&real_policy, &real_advantages);
        }

        let figures = vec![
            ("actor_loss", actor.detach()),
            ("critic_loss", critic.detach()),
            ("entropy", mean(entropy.detach(), &rollouts.weights)),
            ("value", mean(values, &rollouts.weights)),
            ("return_scale", scale),
        ];
        Self { actor, critic, figures }
    }
}

/// By nearest rank. `quantile` would need its levels sent to the device, which a CUDA graph cannot record.
fn percentiles(values: &Tensor) -> Tensor {
    let (sorted, last) = (values.view(-1).sort(0, false).0, (values.numel() - 1) as f64);
    Tensor::stack(&RETURN_PERCENTILES.map(|level| sorted.get((level * last).round() as i64)), 0)
}
