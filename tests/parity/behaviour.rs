//! The losses of the actor and the critic, on cases worked by hand.
//!
//! There are two actions. The critic has three bins, for -3, 0 and 3, and answers by its bias alone. The
//! discount is 0.5, and advantages are divided by at least 0.5.

use std::f64::consts::LN_2;

use lsi_artifacts::spaces::ActionSpace;
use lsi_nn::Weights;
use lsi_train_agent::learn::{BehaviourLoss, Played, Rollouts};
use lsi_train_agent::model::{Agent, AgentConfig};
use lsi_train_agent::{Learning, ModelParams, OnReplay};
use tch::{Device, Kind, Tensor};

use crate::learning::quick;
use crate::vectors::Within::Either;
use crate::vectors::assert_close;

const CRITIC_BIAS: &str = "_task_behavior.value.mean_layer.bias";
/// The slope of a chosen action's log-probability in its own logit, at even odds: 0.99 * 0.25 / 0.5.
const SLOPE: f32 = 0.495;

struct Case {
    agent: Agent,
    weights: Weights,
    rollouts: Rollouts,
    learning: Learning,
}

impl Case {
    /// Rollouts of plain steps at even odds, from `[time, rollout]` rewards. Rollout `n` takes action `n % 2`.
    fn new<const ROLLOUTS: usize>(rewards: &[[f32; ROLLOUTS]]) -> Self {
        let defaults = quick();
        let model = ModelParams { bins: 3, bin_limit: 4f64.ln(), ..defaults.model };
        let width = model.stoch * model.classes + model.deter;
        let config =
            AgentConfig { model, actions: ActionSpace::Discrete(2), vector: 0, side: 16, sees_map: true };
        let (agent, weights) =
            Weights::initialise(0, Device::Cpu, |scope| Agent::new(scope, &config)).unwrap();
        drop(weights.0[CRITIC_BIAS].set_requires_grad(true));

        let reward = Tensor::from_slice2(rewards);
        let (times, count) = reward.size2().unwrap();
        let floats = (Kind::Float, Device::Cpu);
        let rollouts = Rollouts {
            features: Tensor::zeros([times + 1, count, width], floats),
            logits: Tensor::zeros([times, count, 2], floats).set_requires_grad(true),
            actions: Tensor::arange(count, floats).remainder(2).repeat([times, 1]).unsqueeze(2),
            jumped: reward.zeros_like(),
            end: reward.zeros_like(),
            interval: reward.ones_like(),
            between: reward.zeros_like(),
            weights: Tensor::ones([count], floats),
            reward,
        };
        let learning = Learning {
            gamma: 0.5,
            lambda: 1.0,
            entropy: 0.0,
            return_floor: 0.5,
            on_replay: OnReplay { critic: 0.0, actor: 0.0 },
            ..defaults.learning
        };
        Self { agent, weights, rollouts, learning }
    }

    /// Also computes the gradients.
    fn losses(&self) -> BehaviourLoss {
        let unused = Played { actions: Tensor::new(), goes_on: Tensor::new(), reward: Tensor::new() };
        let loss = BehaviourLoss::new(
            &self.agent,
            &self.rollouts,
            &unused,
            &self.learning,
            &Tensor::from(self.learning.entropy as f32),
        );
        (&loss.actor + &loss.critic).backward();
        loss
    }

    /// That of each transition's first logit. A positive one makes action 0 less likely.
    fn assert_actor_gradient(&self, expected: &[f32]) {
        let gradient = self.rollouts.logits.grad();
        assert_values("the actor's gradient", &gradient.select(2, 0), expected);
        assert_close("the other logit's", &gradient.select(2, 1), &-gradient.select(2, 0), Either(1e-5));
    }
}

fn assert_values(name: &str, found: &Tensor, expected: &[f32]) {
    assert_close(name, &found.detach().reshape(-1), &Tensor::from_slice(expected), Either(1e-5));
}

#[test]
fn rewarded_actions_become_likelier_and_the_critic_moves_to_their_returns() {
    // The returns are 1 and 3, and with a value of 0 the advantages are 2 and 6.
    let case = Case::new(&[[1.0, 3.0]]);
    let loss = case.losses();
    assert_values("actor", &loss.actor, &[4.0 * LN_2 as f32]);
    case.assert_actor_gradient(&[-SLOPE * 2.0 / 2.0, SLOPE * 6.0 / 2.0]);
    // Their bins are [0, 0.5, 0.5] and [0, 0, 1], and the slow critic adds [0, 1, 0] to each.
    assert_values("critic", &loss.critic, &[2.0 * 3f32.ln()]);
    let expected = [0.0, 1.25, 0.75].map(|target| 2.0 / 3.0 - target);
    assert_values("the critic's gradient", &case.weights.0[CRITIC_BIAS].grad(), &expected);
}

#[test]
fn an_action_that_does_worse_than_the_critic_expects_becomes_less_likely() {
    // Every state's value is 1. The returns are 0.5 and 1.5, and the advantages -1 and 1.
    let case = Case::new(&[[0.0, 1.0]]);
    case.weights.0[CRITIC_BIAS].detach().copy_(&Tensor::from_slice(&[-99f32, 0.0, 0.0]));
    case.losses();
    case.assert_actor_gradient(&[SLOPE / 2.0, SLOPE / 2.0]);
}

#[test]
fn a_later_reward_is_discounted_and_so_is_a_later_step() {
    // The returns are 1 and 2, so the advantages are 2 and 4. The second step counts for a half.
    let case = Case::new(&[[0.0], [2.0]]);
    case.losses();
    case.assert_actor_gradient(&[-SLOPE * 2.0 / 2.0, -SLOPE * 0.5 * 4.0 / 2.0]);
}

#[test]
fn jumps_ends_and_padding_teach_the_actor_nothing() {
    let mut case = Case::new(&[[1.0; 4]]);
    case.rollouts.jumped = Tensor::from_slice2(&[[0f32, 1.0, 0.0, 0.0]]);
    case.rollouts.end = Tensor::from_slice2(&[[0f32, 0.0, 1.0, 0.0]]);
    case.rollouts.weights = Tensor::from_slice(&[1f32, 1.0, 1.0, 0.0]);
    case.losses();
    case.assert_actor_gradient(&[-SLOPE * 2.0 / 3.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_entropy_bonus_evens_the_odds() {
    // At odds of 3 to 1, the chances are 0.7475 and 0.2525, and their slope is 0.99 * 0.75 * 0.25.
    let mut case = Case::new(&[[0.0]]);
    case.rollouts.logits =
        Tensor::from_slice(&[3f32.ln(), 0.0]).view([1, 1, 2]).detach().set_requires_grad(true);
    case.learning.entropy = 0.1;
    case.losses();
    case.assert_actor_gradient(&[0.1 * (0.7475f32 / 0.2525).ln() * 0.185_625]);
}

#[test]
fn a_wide_range_of_returns_scales_the_advantages_down() {
    // The range moves a hundredth of the way from [0, 10] to [1, 3], and is then 9.92 wide.
    let case = Case::new(&[[1.0, 3.0]]);
    case.agent.return_range.shallow_clone().copy_(&Tensor::from_slice(&[0f32, 10.0]));
    case.losses();
    assert_values("range", &case.agent.return_range, &[0.01, 9.93]);
    case.assert_actor_gradient(&[-SLOPE / 9.92 / 2.0, SLOPE * 3.0 / 9.92 / 2.0]);
}
