//! Follows the real trajectory from a jump's start to where it first does as well as the zoomed frame.

use lsi_artifacts::episodes::Step;

/// The columns of one episode that pairing reads.
pub struct Trajectory<'a> {
    pub steps: &'a [Step],
    pub scores: &'a [f32],
    pub intrinsic: &'a [f32],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Closing {
    /// At least 1.
    pub interval: usize,
    /// Discounted means over the steps strictly between the two ends. The closing step's own
    /// reward belongs to the landing state, so that it counts exactly once.
    pub reward_between: f32,
    pub intrinsic_between: f32,
}

impl Trajectory<'_> {
    /// Success closes a jump too. `None` if the episode or `max_interval` runs out first.
    pub fn close(&self, start: usize, target: f32, max_interval: usize, gamma: f64) -> Option<Closing> {
        let end = (start + 1..self.steps.len())
            .take(max_interval)
            .find(|row| self.scores[*row] > target || self.steps[*row].is_success)?;
        Some(Closing {
            interval: end - start,
            reward_between: discounted_mean(self.steps[start + 1..end].iter().map(|step| step.reward), gamma),
            intrinsic_between: discounted_mean(self.intrinsic[start + 1..end].iter().copied(), gamma),
        })
    }
}

fn discounted_mean(values: impl Iterator<Item = f32>, gamma: f64) -> f32 {
    let (mut sum, mut total, mut weight) = (0.0, 0.0, 1.0);
    for value in values {
        (sum, total, weight) = (sum + weight * f64::from(value), total + weight, weight * gamma);
    }
    if total == 0.0 { 0.0 } else { (sum / total) as f32 }
}
