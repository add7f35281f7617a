//! The recurrent state-space model. The long branch is the same cell with one more action, the jump.

use lsi_nn::{Init, LayerNorm, Linear, Scope};
use tch::{Kind, Tensor};

use super::layers::{Dense, EPSILON};
use super::{Categorical, Sampling};
use crate::ModelParams;

/// A batch of states.
pub struct Latent {
    /// `[row, deter]`
    pub deter: Tensor,
    /// `[row, stoch * classes]`, one-hot within each latent.
    pub stoch: Tensor,
}

impl Latent {
    /// What the heads read.
    pub fn features(&self) -> Tensor {
        Tensor::cat(&[&self.stoch, &self.deter], -1)
    }

    pub fn map(&self, change: impl Fn(&Tensor) -> Tensor) -> Self {
        Self { deter: change(&self.deter), stoch: change(&self.stoch) }
    }

    pub fn cat(parts: &[&Self]) -> Self {
        let cat = |field: fn(&Self) -> &Tensor| {
            Tensor::cat(&parts.iter().map(|part| field(part)).collect::<Vec<_>>(), 0)
        };
        Self { deter: cat(|part| &part.deter), stoch: cat(|part| &part.stoch) }
    }

    /// The rows of `other` where `mask`, of shape `[row, 1]`, is set.
    pub fn replaced(&self, mask: &Tensor, other: &Self) -> Self {
        Self {
            deter: other.deter.where_self(mask, &self.deter),
            stoch: other.stoch.where_self(mask, &self.stoch),
        }
    }
}

pub struct Rssm {
    initial: Tensor,
    input: Dense,
    cell: Linear,
    cell_norm: LayerNorm,
    prior_hidden: Dense,
    prior_output: Linear,
    posterior_hidden: Dense,
    posterior_output: Linear,
    deter: i64,
    classes: i64,
    /// The index of the action that stands for a jump: one past the environment's.
    pub jump_action: i64,
}

impl Rssm {
    pub(super) fn new(scope: &Scope, model: &ModelParams, actions: i64, embedding: i64) -> Self {
        let (deter, hidden, stoch) = (model.deter, model.hidden, model.stoch * model.classes);
        let dense =
            |name: &str, inputs| Dense::new(&scope.at(name).at(0), &scope.at(name).at(1), inputs, hidden);
        Self {
            initial: scope.get("W", &[1, deter], Init::Constant(0.0)),
            input: dense("_img_in_layers", stoch + actions + 1),
            cell: Linear::without_bias(&scope.at("_cell.layers.GRU_linear"), hidden + deter, 3 * deter),
            cell_norm: LayerNorm::new(&scope.at("_cell.layers.GRU_norm"), 3 * deter, EPSILON),
            prior_hidden: dense("_img_out_layers", deter),
            prior_output: Linear::new(&scope.at("_imgs_stat_layer"), hidden, stoch),
            posterior_hidden: dense("_obs_out_layers", deter + embedding),
            posterior_output: Linear::new(&scope.at("_obs_stat_layer"), hidden, stoch),
            deter,
            classes: model.classes,
            jump_action: actions,
        }
    }

    /// One row: the learned state before an episode's first frame.
    pub fn initial(&self) -> Latent {
        let deter = self.initial.tanh();
        let prior = Categorical::new(&self.prior_logits(&deter));
        let log_probs = prior.probs.log();
        Latent {
            stoch: (prior.one_hot(Sampling::MostLikely) + (&log_probs - log_probs.detach())).flatten(1, 2),
            deter,
        }
    }

    /// One-hot actions, jump included. A negative index is no action at all.
    pub fn encode_actions(&self, indices: &Tensor) -> Tensor {
        indices
            .unsqueeze(-1)
            .eq_tensor(&Tensor::arange(self.jump_action + 1, (Kind::Int64, indices.device())))
            .to_kind(Kind::Float)
    }

    /// `[row, stoch, classes]`
    pub fn prior_logits(&self, deter: &Tensor) -> Tensor {
        self.prior_output.forward(&self.prior_hidden.forward(deter)).unflatten(-1, [-1, self.classes])
    }

    pub fn imagine(&self, state: &Latent, actions: &Tensor, sampling: Sampling) -> Latent {
        let deter = self.advance(state, actions);
        Latent { stoch: Categorical::new(&self.prior_logits(&deter)).sample(sampling).flatten(1, 2), deter }
    }

    /// Splits the posterior's first layer, so that what the embeddings add to it is computed for all
    /// steps at once. Returns that, and an observer for the part that has to go step by step.
    pub fn observer(&self, embeddings: &Tensor) -> (Tensor, Observer<'_>) {
        let halves =
            self.posterior_hidden.linear.weight.split_with_sizes([self.deter, embeddings.size()[1]], 1);
        (
            embeddings.linear::<Tensor>(&halves[1], None),
            Observer { rssm: self, deter_weight: halves[0].tr().contiguous() },
        )
    }

    /// A GRU with layer norm, biased towards keeping its state.
    fn advance(&self, state: &Latent, actions: &Tensor) -> Tensor {
        let input = self.input.forward(&Tensor::cat(&[&state.stoch, actions], 1));
        let gates =
            self.cell_norm.forward(&self.cell.forward(&Tensor::cat(&[&input, &state.deter], 1))).chunk(3, 1);
        let candidate = (gates[0].sigmoid() * &gates[1]).tanh();
        state.deter.lerp_tensor(&candidate, &(&gates[2] - 1.0).sigmoid())
    }
}

pub struct Observer<'a> {
    rssm: &'a Rssm,
    deter_weight: Tensor,
}

impl Observer<'_> {
    /// The posterior after `actions` and these rows of the `evidence`, with its logits.
    pub fn step(
        &self,
        state: &Latent,
        actions: &Tensor,
        evidence: &Tensor,
        sampling: Sampling,
    ) -> (Latent, Tensor) {
        let deter = self.rssm.advance(state, actions);
        let hidden = self.rssm.posterior_hidden.activate(&evidence.addmm(&deter, &self.deter_weight));
        let logits = self.rssm.posterior_output.forward(&hidden).unflatten(1, [-1, self.rssm.classes]);
        (Latent { stoch: Categorical::new(&logits).sample(sampling).flatten(1, 2), deter }, logits)
    }
}
