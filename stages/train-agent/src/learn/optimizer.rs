use anyhow::Result;
use lsi_nn::{Adam, Weights};
use tch::Tensor;

use super::Muon;
use crate::Learning;
use crate::model::OUTPUT_LAYER;

const EPSILON: f64 = 1e-8;
const CLIP: f64 = 1000.0;

/// The world model's: Muon for the hidden layers if `learning.muon` is on, and Adam for all else.
pub(super) struct Optimizer {
    adam: Adam,
    muon: Muon,
    rate: f64,
}

impl Optimizer {
    pub fn new(weights: Weights, working: &Weights, learning: &Learning) -> Self {
        let is_hidden = |(name, weight): &(String, Tensor)| {
            learning.muon && weight.dim() > 1 && weight.size()[0] > 1 && !name.contains(OUTPUT_LAYER)
        };
        let (hidden, rest) = weights.0.into_iter().partition(is_hidden);
        Self {
            adam: Adam::mixed(&Weights(rest), working, EPSILON, CLIP),
            muon: Muon::new(&Weights(hidden), working, learning.muon_block),
            rate: learning.model_rate,
        }
    }

    /// Returns the norm of the whole gradient. See [`Muon::step`] for `side_by_side`.
    pub fn step(&self, side_by_side: bool) -> Result<Tensor> {
        let mut norms = self.muon.step(self.rate, side_by_side)?;
        norms.push(self.adam.step(self.rate)?);
        Ok(Tensor::stack(&norms, 0).norm())
    }

    pub fn state(&self) -> [Weights; 2] {
        [self.adam.state(), self.muon.state()]
    }
}
