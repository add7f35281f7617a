//! Actions of any space: how the actor's outputs give them, and how they enter the world model.
//! As a tensor, an action is `[.., part]`: the index of each choice, and then each real.

use std::f64::consts::{E, PI};

use lsi_artifacts::spaces::ActionSpace;
use tch::{Kind, Tensor};

use super::{Categorical, Sampling};

/// The bounds of a real's deviation, as in DreamerV3.
const DEVIATIONS: [f64; 2] = [0.1, 1.0];

#[derive(Clone)]
pub struct ActionLayout {
    groups: Vec<Group>,
    reals: i64,
}

/// Neighbouring choices of one size, which are computed together.
#[derive(Clone, Copy)]
struct Group {
    choices: i64,
    options: i64,
}

impl ActionLayout {
    pub fn new(space: &ActionSpace) -> Self {
        let group = |sizes: &[usize]| Group { choices: sizes.len() as i64, options: sizes[0] as i64 };
        Self {
            groups: space.choices().chunk_by(PartialEq::eq).map(group).collect(),
            reals: space.reals() as i64,
        }
    }

    /// The width of an encoded action.
    pub fn width(&self) -> i64 {
        self.groups.iter().map(|group| group.choices * group.options).sum::<i64>() + self.reals
    }

    /// The actor gives a logit for each option, and a mean and a deviation for each real.
    pub fn outputs(&self) -> i64 {
        self.width() + self.reals
    }

    /// `[row, width]`: each choice one-hot, and then the reals.
    pub fn encode(&self, actions: &Tensor) -> Tensor {
        let parts = self.split(actions);
        let one_hot = |(group, indices): (&Group, &Tensor)| {
            let options = Tensor::arange(group.options, (Kind::Float, actions.device()));
            indices.unsqueeze(-1).eq_tensor(&options).flatten(-2, -1).to_kind(Kind::Float)
        };
        let mut codes: Vec<Tensor> = self.groups.iter().zip(&parts).map(one_hot).collect();
        codes.extend((self.reals > 0).then(|| parts[self.groups.len()].clamp(-1.0, 1.0)));
        Tensor::cat(&codes, -1)
    }

    /// From the actor's `[.., outputs]`.
    pub fn distribution(&self, outputs: &Tensor) -> ActionDistribution {
        let mut start = 0;
        let mut take = |count: i64| {
            start += count;
            outputs.narrow(-1, start - count, count)
        };
        let choices = self.groups.iter().map(|group| {
            let logits = take(group.choices * group.options);
            Categorical::new(&logits.unflatten(-1, [group.choices, group.options]))
        });
        let choices = choices.collect();
        let reals = (self.reals > 0).then(|| Normal::new(&take(self.reals), &take(self.reals)));
        ActionDistribution { layout: self.clone(), choices, reals }
    }

    /// The indices of each group, and then the reals.
    fn split(&self, actions: &Tensor) -> Vec<Tensor> {
        let sizes: Vec<i64> = self.groups.iter().map(|group| group.choices).chain([self.reals]).collect();
        actions.split_with_sizes(sizes, -1)
    }
}

/// Its parts are independent.
pub struct ActionDistribution {
    layout: ActionLayout,
    /// `[.., choice, option]` for each group.
    choices: Vec<Categorical>,
    reals: Option<Normal>,
}

impl ActionDistribution {
    /// `[.., part]`. A real may lie beyond -1 or 1, and acts as if it were on that bound.
    pub fn choose(&self, sampling: Sampling) -> Tensor {
        let index = |choice: &Categorical| choice.choose(sampling).squeeze_dim(-1).to_kind(Kind::Float);
        let mut parts: Vec<Tensor> = self.choices.iter().map(index).collect();
        parts.extend(self.reals.as_ref().map(|reals| reals.choose(sampling)));
        Tensor::cat(&parts, -1)
    }

    /// `[..]`
    pub fn log_prob(&self, actions: &Tensor) -> Tensor {
        let parts = self.layout.split(actions);
        let of_choices = self.choices.iter().zip(&parts).map(|(choice, indices)| {
            choice.probs.gather(-1, &indices.to_kind(Kind::Int64).unsqueeze(-1), false).squeeze_dim(-1).log()
        });
        let of_reals = self.reals.iter().map(|reals| reals.log_density(&parts[self.choices.len()]));
        sum_over_parts(of_choices.chain(of_reals))
    }

    /// `[..]`
    pub fn entropy(&self) -> Tensor {
        sum_over_parts(
            self.choices.iter().map(Categorical::entropy).chain(self.reals.iter().map(Normal::entropy)),
        )
    }
}

fn sum_over_parts(terms: impl Iterator<Item = Tensor>) -> Tensor {
    Tensor::cat(&terms.collect::<Vec<_>>(), -1).sum_dim_intlist(-1, false, Kind::Float)
}

/// `[.., real]`
struct Normal {
    mean: Tensor,
    deviation: Tensor,
}

impl Normal {
    /// It starts near its widest.
    fn new(raw_mean: &Tensor, raw_deviation: &Tensor) -> Self {
        let [least, most] = DEVIATIONS;
        let share = (raw_deviation.to_kind(Kind::Float) + 2.0).sigmoid();
        Self { mean: raw_mean.to_kind(Kind::Float).tanh(), deviation: share * (most - least) + least }
    }

    fn choose(&self, sampling: Sampling) -> Tensor {
        let mean = self.mean.detach();
        let Some(uniform) = sampling.uniform_like(&mean) else { return mean };
        let noise =
            uniform.clamp(1e-6, 1.0 - 1e-6).g_mul_scalar(2.0).g_sub_scalar(1.0).erfinv() * 2f64.sqrt();
        mean + self.deviation.detach() * noise
    }

    fn log_density(&self, values: &Tensor) -> Tensor {
        let standardised = (values - &self.mean) / &self.deviation;
        standardised.square() * -0.5 - self.deviation.log() - 0.5 * (2.0 * PI).ln()
    }

    fn entropy(&self) -> Tensor {
        self.deviation.log() + 0.5 * (2.0 * PI * E).ln()
    }
}
