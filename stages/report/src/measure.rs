//! What a learning curve shows: success where something says what that is, and otherwise the return.

use lsi_artifacts::metrics::Metric;
use lsi_evaluate::{Estimate, Figures};

pub(crate) const STEPS_AXIS: &str = "Steps of training";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    Success,
    Return,
}

impl Measure {
    pub fn of(is_judged: bool) -> Self {
        if is_judged { Self::Success } else { Self::Return }
    }

    /// Each round's row.
    pub fn rounds(self, metrics: &[Metric]) -> Vec<&Metric> {
        let name = if self == Self::Success { "success_rate" } else { "mean_return" };
        metrics.iter().filter(|metric| metric.name == name).collect()
    }

    pub fn in_evaluation(self, figures: &Figures) -> Option<Estimate> {
        if self == Self::Success { figures.success_rate } else { Some(figures.episode_return) }
    }

    pub fn title(self) -> &'static str {
        if self == Self::Success { "Success over training" } else { "Return over training" }
    }

    pub fn axis(self) -> &'static str {
        if self == Self::Success { "Success (%)" } else { "Return" }
    }

    /// In the axis's unit.
    pub fn shown(self, Estimate { mean, ci95 }: Estimate) -> Estimate {
        let factor = if self == Self::Success { 100.0 } else { 1.0 };
        Estimate { mean: factor * mean, ci95: ci95.map(|ends| ends.map(|end| factor * end)) }
    }

    /// A value that the axis holds, whatever the points are.
    pub fn reaches(self) -> f64 {
        if self == Self::Success { 100.0 } else { 0.0 }
    }

    /// An axis that holds these values, with a little room.
    pub fn range(self, values: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
        let (low, high) = values
            .fold((0.0, self.reaches()), |(low, high): (f64, f64), value| (low.min(value), high.max(value)));
        let room = if low == high { 1.0 } else { 0.01 * (high - low) };
        low..high + room
    }
}
