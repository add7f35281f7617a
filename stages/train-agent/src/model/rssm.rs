//! The recurrent state-space model. The long branch is the same cell with one more action, the jump.

use lsi_nn::{Init, LayerNorm, Linear, Scope};
use tch::{Kind, Tensor};

use super::layers::{Dense, EPSILON};
use super::{ActionLayout, Categorical, Product, Sampling, Unrolled, fused};
use crate::ModelParams;

/// A batch of states, in the type of the network's products.
pub struct Latent {
    /// `[row, deter]`
    pub deter: Tensor,
    /// `[row, stoch * classes]`, one-hot within each latent.
    pub stoch: Tensor,
}

impl Latent {
    /// With latents from `[row, stoch, classes]`.
    pub fn drawn(logits: &Tensor, deter: Tensor, sampling: Sampling) -> Self {
        let stoch = Categorical::new(logits).sample(sampling).flatten(1, 2).to_kind(logits.kind());
        Self { deter, stoch }
    }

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

struct Cell<P = Linear> {
    input: Dense<P>,
    gates: P,
    norm: LayerNorm,
}

impl<P: Product> Cell<P> {
    fn advance(&self, state: &Latent, actions: &Tensor) -> Tensor {
        let input = self.input.forward(&Tensor::cat(&[&state.stoch, actions], 1));
        fused::gru_update(
            &self.norm,
            &self.gates.multiply(&Tensor::cat(&[&input, &state.deter], 1)),
            &state.deter,
        )
    }
}

pub struct Rssm {
    kind: Kind,
    initial: Tensor,
    cell: Cell,
    prior_hidden: Dense,
    prior_output: Linear,
    posterior_hidden: Dense,
    posterior_output: Linear,
    deter: i64,
    classes: i64,
    actions: ActionLayout,
}

impl Rssm {
    pub(super) fn new(scope: &Scope, model: &ModelParams, actions: &ActionLayout, embedding: i64) -> Self {
        let (deter, hidden, stoch) = (model.deter, model.hidden, model.stoch * model.classes);
        let dense =
            |name: &str, inputs| Dense::new(&scope.at(name).at(0), &scope.at(name).at(1), inputs, hidden);
        Self {
            initial: scope.get("W", &[1, deter], Init::Constant(0.0)),
            kind: scope.kind(),
            cell: Cell {
                input: dense("_img_in_layers", stoch + actions.width() + 1),
                gates: Linear::without_bias(&scope.at("_cell.layers.GRU_linear"), hidden + deter, 3 * deter),
                norm: LayerNorm::new(&scope.at("_cell.layers.GRU_norm"), 3 * deter, EPSILON),
            },
            prior_hidden: dense("_img_out_layers", deter),
            prior_output: Linear::new(&scope.at("_imgs_stat_layer"), hidden, stoch),
            posterior_hidden: dense("_obs_out_layers", deter + embedding),
            posterior_output: Linear::new(&scope.at("_obs_stat_layer"), hidden, stoch),
            deter,
            classes: model.classes,
            actions: actions.clone(),
        }
    }

    /// One row: the learned state before an episode's first frame.
    pub fn initial(&self) -> Latent {
        let deter = self.initial.tanh();
        let prior = Categorical::new(&self.prior_logits(&deter));
        let log_probs = prior.probs.log();
        let stoch = (prior.one_hot(Sampling::MostLikely) + (&log_probs - log_probs.detach())).flatten(1, 2);
        Latent { stoch, deter }.map(|row| row.to_kind(self.kind))
    }

    /// From `[row, part]` to what the cell takes, whose last column is the jump. Where `is_first`, it is all zeros.
    pub fn encode_actions(&self, actions: &Tensor, is_first: Option<&Tensor>) -> Tensor {
        let codes = self.actions.encode(actions).constant_pad_nd([0, 1]).to_kind(self.kind);
        match is_first {
            Some(is_first) => codes.masked_fill(&is_first.unsqueeze(1), 0.0),
            None => codes,
        }
    }

    /// What the cell takes for a jump, `[rows, width + 1]`.
    pub fn encode_jumps(&self, rows: i64) -> Tensor {
        let jumps = Tensor::ones([rows, 1], (self.kind, self.initial.device()));
        jumps.constant_pad_nd([self.actions.width(), 0])
    }

    /// `[row, stoch, classes]`
    pub fn prior_logits(&self, deter: &Tensor) -> Tensor {
        self.prior_output.forward(&self.prior_hidden.forward(deter)).unflatten(-1, [-1, self.classes])
    }

    pub fn imagine(&self, state: &Latent, actions: &Tensor, sampling: Sampling) -> Latent {
        let deter = self.cell.advance(state, actions);
        Latent::drawn(&self.prior_logits(&deter), deter, sampling)
    }

    /// Where a jump from each state lands.
    pub fn jump(&self, state: &Latent, sampling: Sampling) -> Latent {
        self.imagine(state, &self.encode_jumps(state.deter.size()[0]), sampling)
    }

    /// Splits the posterior's first layer, so that what the embeddings add to it is computed for all
    /// steps at once. Returns that, and an observer for the part that has to go step by step.
    pub fn observer(&self, embeddings: &Tensor) -> (Tensor, Observer) {
        let Dense { linear, norm } = &self.posterior_hidden;
        let halves = linear.weight.split_with_sizes([self.deter, embeddings.size()[1]], 1);
        let half = |index: usize| Linear::of(halves[index].shallow_clone(), None);
        let Cell { input, gates, norm: gate_norm } = &self.cell;
        let observer = Observer {
            cell: Cell { input: input.unrolled(), gates: Unrolled::new(gates), norm: gate_norm.clone() },
            hidden: Dense { linear: Unrolled::new(&half(0)), norm: norm.clone() },
            output: Unrolled::new(&self.posterior_output),
            classes: self.classes,
        };
        (half(1).forward(embeddings), observer)
    }
}

pub struct Observer {
    cell: Cell<Unrolled>,
    hidden: Dense<Unrolled>,
    output: Unrolled,
    classes: i64,
}

impl Observer {
    /// The posterior after `actions` and these rows of the `evidence`, with its logits.
    pub fn step(
        &self,
        state: &Latent,
        actions: &Tensor,
        evidence: &Tensor,
        sampling: Sampling,
    ) -> (Latent, Tensor) {
        let deter = self.cell.advance(state, actions);
        let hidden = fused::norm_silu(&self.hidden.norm, &(self.hidden.linear.multiply(&deter) + evidence));
        let logits = self.output.multiply(&hidden).unflatten(1, [-1, self.classes]);
        (Latent::drawn(&logits, deter, sampling), logits)
    }
}
