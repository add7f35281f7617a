//! Where a batch's sequences start. Most of a replay shows no target and earns nothing, so some
//! sequences are drawn from the parts that do.

use rand::Rng;

use super::Replay;
use crate::Draws;

/// A promising step is the best of this many.
const CANDIDATES: usize = 32;

impl Replay {
    /// The start of the batch's `sequence`. A share that has nothing to draw from is drawn evenly.
    pub(super) fn draw_start(&self, sequence: usize, rng: &mut impl Rng) -> usize {
        let (learning, steps) = (&self.params.learning, self.steps());
        let (Draws { promising, rewarded }, length) = (learning.draws, learning.length);
        let place = (sequence as f64 + 0.5) / learning.batch as f64;
        if place < promising && self.params.map {
            let candidates = std::iter::repeat_with(|| rng.random_range(0..steps)).take(CANDIDATES);
            let best = candidates.max_by(|a, b| self.steps[*a].score.total_cmp(&self.steps[*b].score));
            best.unwrap_or_default().saturating_sub(rng.random_range(0..length))
        } else if place > 1.0 - rewarded && !self.rewarded.is_empty() {
            // The reward comes in the second half, after the steps that earned it.
            let step = self.rewarded[rng.random_range(0..self.rewarded.len())] - self.dropped;
            step.saturating_sub(rng.random_range(length / 2..length))
        } else {
            rng.random_range(0..steps)
        }
    }
}
