use anyhow::Result;
use lsi_nn::Weights;
use rayon::prelude::*;
use tch::{Kind, Tensor};

const MOMENTUM: f64 = 0.9;
/// An odd quintic that draws every singular value towards 1, and how often it is applied.
const QUINTIC: [f64; 3] = [3.4445, -4.775, 2.0315];
const ITERATIONS: usize = 4;
/// The size of a step's entries, in rates. Adam's are about half of this, so the two can share a rate.
const STEP_SIZE: f64 = 0.4;

/// Muon (Jordan and others, 2024): momentum whose singular values are evened out. It is for the
/// matrices and kernels of hidden layers.
pub struct Muon {
    names: Vec<String>,
    /// Each weight, with its momentum and its working copy.
    slots: Vec<[Tensor; 3]>,
    /// The most rows that are evened out together.
    block: i64,
}

impl Muon {
    /// Makes `working` trainable. It is `weights` itself or a rounded copy, as for [`lsi_nn::Adam::mixed`].
    pub fn new(weights: &Weights, working: &Weights, block: Option<i64>) -> Self {
        let slot = |(name, weight): (&String, &Tensor)| {
            [weight.shallow_clone(), weight.zeros_like(), working.0[name].set_requires_grad(true)]
        };
        let slots = weights.0.iter().map(slot).collect();
        Self { names: weights.0.keys().cloned().collect(), slots, block: block.unwrap_or(i64::MAX) }
    }

    /// Applies and clears the gradients, and returns the norm of each. Their size does not affect the step.
    /// Matrices that are too small for threads to share can be stepped `side_by_side`.
    pub fn step(&self, rate: f64, side_by_side: bool) -> Result<Vec<Tensor>> {
        let slots: Vec<_> =
            self.slots.iter().map(|slot| slot.each_ref().map(Tensor::shallow_clone)).collect();
        let block = self.block;
        let norms: Result<Vec<_>> = if side_by_side {
            let step = |slot| {
                lsi_nn::use_threads(1);
                step_matrix(slot, rate, block)
            };
            slots.into_par_iter().with_max_len(1).map(step).collect()
        } else {
            slots.into_iter().map(|slot| step_matrix(slot, rate, block)).collect()
        };
        Ok(norms?.into_iter().flatten().collect())
    }

    /// The momenta, by their weights' names.
    pub fn state(&self) -> Weights {
        let momentum = |(name, [_, momentum, _]): (&String, &[Tensor; 3])| {
            (format!("{name}.momentum"), momentum.shallow_clone())
        };
        Weights(self.names.iter().zip(&self.slots).map(momentum).collect())
    }
}

/// Returns the gradient's norm, if there is a gradient.
fn step_matrix(
    [mut weight, mut momentum, mut working]: [Tensor; 3],
    rate: f64,
    block: i64,
) -> Result<Option<Tensor>> {
    let _no_grad = tch::no_grad_guard();
    let Some(gradient) = lsi_native::take_gradient(&working)? else { return Ok(None) };
    let gradient = gradient.to_kind(Kind::Float);
    let ahead = gradient.lerp(&momentum.f_lerp_(&gradient, 1.0 - MOMENTUM)?, MOMENTUM).flatten(1, -1);
    let longer_side = ahead.size()[0].max(ahead.size()[1]) as f64;
    let step = evened_out(&ahead, block, working.kind()) * (rate * STEP_SIZE * longer_side.sqrt());
    working.f_copy_(&weight.f_sub_(&step.reshape_as(&gradient))?)?;
    Ok(Some(gradient.norm()))
}

/// The shorter side is cut into equal blocks of at most `block`, since the work grows with a block's rows.
fn evened_out(matrix: &Tensor, block: i64, kind: Kind) -> Tensor {
    let rows = matrix.size()[0];
    if rows > matrix.size()[1] {
        return evened_out(&matrix.tr(), block, kind).tr();
    }
    if rows <= block {
        return orthogonalised(&(matrix / (matrix.norm() + 1e-12)).to_kind(kind));
    }
    let block = (1..=block).rfind(|size| rows % size == 0).unwrap_or(1);
    let blocks = matrix.contiguous().unflatten(0, [-1, block]); // [block, row, column]
    let norms = blocks.norm_scalaropt_dim(2, [1, 2], true);
    orthogonalised(&(blocks / (norms + 1e-12)).to_kind(kind)).flatten(0, 1)
}

/// By Newton-Schulz iteration on matrices of norm 1. The singular values end near 1, not on it.
fn orthogonalised(matrices: &Tensor) -> Tensor {
    let [linear, cubic, quintic] = QUINTIC;
    (0..ITERATIONS).fold(matrices.shallow_clone(), |matrices, _| {
        let gram = matrices.matmul(&matrices.transpose(-2, -1));
        let factor = gram.matmul(&gram) * quintic + gram * cubic;
        drop(factor.diagonal(0, -2, -1).g_add_scalar_(linear));
        factor.matmul(&matrices)
    })
}
