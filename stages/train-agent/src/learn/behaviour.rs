use tch::{Kind, Tensor};

use super::{Figures, Rollouts, discount_weights, lambda_returns};
use crate::Learning;
use crate::model::{Agent, TwoHot};

const RETURN_PERCENTILES: [f32; 2] = [0.05, 0.95];
const RETURN_RANGE_RATE: f64 = 0.01;

/// The losses of the actor and the critic on imagined rollouts.
pub(super) struct BehaviourLoss {
    pub actor: Tensor,
    pub critic: Tensor,
    pub figures: Figures,
}

impl BehaviourLoss {
    /// Also moves the agent's running range of returns.
    pub fn new(agent: &Agent, rollouts: &Rollouts, learning: &Learning) -> Self {
        let Rollouts { features, reward, between, interval, end, .. } = rollouts;
        let (bins, states) = (agent.reward_bins, features.slice(0, 0, -1, 1));
        let value_logits = agent.critic.forward(&states);
        let (values, last_value) = (
            bins.mean(&value_logits.detach()),
            tch::no_grad(|| bins.mean(&agent.critic.forward(&features.slice(0, -1, None, 1)))),
        );
        let next_values = Tensor::cat(&[values.slice(0, 1, None, 1), last_value], 0);
        let returns =
            lambda_returns([reward, between, interval], end, &next_values, learning.gamma, learning.lambda);
        let weights = discount_weights(end, interval, learning.gamma) * &rollouts.weights;
        let count = rollouts.weights.sum(Kind::Float) * states.size()[0];
        let mean = |values: Tensor, weights: &Tensor| (values * weights).sum(Kind::Float) / &count;

        // The critic learns the returns, and stays near its slow copy.
        let targets = bins.encode(&returns) + bins.encode(&bins.mean(&agent.slow_critic.forward(&states)));
        let critic = mean(TwoHot::cross_entropy(&value_logits, &targets), &weights);

        let percentiles = Tensor::from_slice(&RETURN_PERCENTILES).to(returns.device());
        let range = agent
            .return_range
            .shallow_clone()
            .lerp_(&returns.quantile(&percentiles, None, false, "linear"), RETURN_RANGE_RATE);
        let scale = (range.get(1) - range.get(0)).clamp_min(learning.return_floor);
        let policy = agent.policy(&states);
        let (log_probs, entropy) = (
            policy.probs.gather(2, &rollouts.actions.unsqueeze(2), false).squeeze_dim(2).log(),
            policy.entropy(),
        );
        // No action causes a jump, and none matters once the episode is over.
        let chosen: Tensor = weights * (1.0 - &rollouts.jumped) * (1.0 - end);
        let actor = -mean(log_probs * ((&returns - &values) / &scale) + learning.entropy * &entropy, &chosen);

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
