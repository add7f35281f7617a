//! Two losses that make a small world model keep what rewards depend on. To the image's loss, a tree within
//! reach is a few pixels like any others.

use tch::Tensor;

use super::{Batch, Played};
use crate::model::{Agent, Head, Latent};

/// The value's weight, as a share of the reward's.
pub(super) const VALUE_SHARE: f64 = 0.3;
/// The value looks about as far ahead as a frame can tell.
const DISCOUNT: f64 = 0.95;

/// `[row]`. The posterior can read a reward off its frame. The prior must foresee it, as in imagination.
pub(super) fn prior_reward_loss(agent: &Agent, priors: &Latent, batch: &Batch) -> Tensor {
    agent.reward_bins.loss(&agent.world.reward.forward(&priors.features()), &batch.rows.reward)
}

/// `[row]`, against the lambda returns of the real steps. It is 0 for each sequence's last step, and for landings.
pub(super) fn value_loss(agent: &Agent, head: &Head, features: &Tensor, batch: &Batch) -> Tensor {
    let bins = agent.reward_bins;
    let logits = head.forward(features); // [row, bin]
    let values = bins.mean(&logits.detach()) * (1.0 - &batch.rows.is_terminal); // [row]
    let played = Played::new(batch);
    let losses = bins.loss(&played.at_starts(&logits), &played.returns(&values, DISCOUNT)); // [time, sequence]
    let padding = features.size()[0] - losses.numel() as i64;
    losses.view(-1).constant_pad_nd([0, padding])
}
