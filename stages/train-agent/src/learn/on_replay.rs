//! Learning from what was really played. With no target in view, the gain from one action or another
//! is smaller than the world model's errors, so imagination alone leaves the search to chance.

use tch::{Kind, Tensor};

use super::Batch;
use super::returns::accumulate;
use crate::model::ActionDistribution;

/// Real rewards have no model error, so they are trusted for longer than imagined ones.
const LAMBDA: f64 = 0.95;

/// A batch's real transitions, `[time, sequence]`. Row `t` is the one out of step `t`.
pub struct Played {
    /// With a last axis of parts.
    pub actions: Tensor,
    /// False where the next step starts afresh, so that there is no transition.
    pub goes_on: Tensor,
    /// Paid on arrival, the intrinsic reward included.
    pub reward: Tensor,
}

impl Played {
    pub(super) fn new(batch: &Batch) -> Self {
        let arrivals = |rows: &Tensor| {
            rows.slice(0, batch.sequences, batch.steps(), 1).unflatten(0, [-1, batch.sequences])
        };
        let paid =
            batch.rows.intrinsic.iter().fold(batch.rows.reward.shallow_clone(), |reward, more| reward + more);
        Self {
            actions: arrivals(&batch.actions),
            goes_on: arrivals(&batch.is_first).logical_not(),
            reward: arrivals(&paid),
        }
    }

    /// Of something with a row for each of the batch's rows, the part at the start of each transition.
    pub(super) fn at_starts(&self, rows: &Tensor) -> Tensor {
        rows.narrow(0, 0, self.reward.numel() as i64).unflatten(0, self.reward.size())
    }

    /// Lambda returns, with the `imagined` return of each of the batch's rows in place of its value.
    /// That is also what a step with no transition keeps: 0 if it was terminal.
    pub fn returns(&self, imagined: &Tensor, gamma: f64) -> Tensor {
        let next = self.at_starts(&imagined.slice(0, self.reward.size()[1], None, 1));
        let goes_on = &self.goes_on;
        let immediate: Tensor = &self.reward + gamma * (1.0 - LAMBDA) * &next;
        let immediate = immediate.where_self(goes_on, &self.at_starts(imagined));
        accumulate(&immediate, &(goes_on.to_kind(Kind::Float) * (gamma * LAMBDA)), next.get(-1))
    }

    /// Self-imitation: the real actions become likelier by as much as they beat the critic, and never less likely.
    pub fn imitation_loss(&self, policy: &ActionDistribution, advantages: &Tensor) -> Tensor {
        -(policy.log_prob(&self.actions) * advantages.clamp_min(0.0) * &self.goes_on).mean(Kind::Float)
    }
}
