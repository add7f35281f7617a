//! The one pre-norm attention block. Models differ only in how they name and wire its parts.

use tch::Tensor;

use crate::{Init, LayerNorm, Linear, Scope};

/// The layers that make queries, keys and values.
pub enum Projections {
    Stacked(Linear),
    Separate([Linear; 3]),
}

impl Projections {
    fn apply(&self, which: i64, x: &Tensor) -> Tensor {
        match self {
            Self::Separate(layers) => layers[which as usize].forward(x),
            Self::Stacked(Linear { weight, bias, .. }) => {
                let third = |stacked: &Tensor| {
                    stacked.narrow(0, which * stacked.size()[0] / 3, stacked.size()[0] / 3)
                };
                Linear::of(third(weight), bias.as_ref().map(third)).forward(x)
            }
        }
    }
}

pub struct Attention {
    pub projections: Projections,
    pub output: Linear,
    pub heads: i64,
}

/// Which tokens may attend to which.
#[derive(Clone, Copy)]
pub enum Mask<'a> {
    Open,
    Causal,
    /// Added to the attention logits.
    Bias(&'a Tensor),
}

impl Attention {
    /// With the tensor names of PyTorch's `MultiheadAttention`.
    pub fn multihead(scope: &Scope, width: i64, heads: i64) -> Self {
        let weight =
            scope.factor("in_proj_weight", &[3 * width, width], Init::Spread((0.5 / width as f64).sqrt()));
        let bias = Some(scope.factor("in_proj_bias", &[3 * width], Init::Constant(0.0)));
        let output = Linear::new(&scope.at("out_proj"), width, width);
        Self { projections: Projections::Stacked(Linear::of(weight, bias)), output, heads }
    }

    /// Both arguments are `[batch, token, width]`.
    pub fn forward(&self, queries: &Tensor, context: &Tensor, mask: Mask) -> Tensor {
        let kind = self.output.weight.kind();
        let context = &context.to_kind(kind);
        // [batch, head, token, head width]
        let split = |which, x: &Tensor| {
            self.projections.apply(which, x).unflatten(-1, [self.heads, -1]).transpose(1, 2)
        };
        let (q, k, v) = (split(0, queries), split(1, context), split(2, context));
        let bias = if let Mask::Bias(bias) = mask { Some(bias.to_kind(kind)) } else { None };
        let mixed = Tensor::scaled_dot_product_attention(
            &q,
            &k,
            &v,
            bias,
            0.0,
            matches!(mask, Mask::Causal),
            None,
            false,
        );
        self.output.forward(&mixed.transpose(1, 2).flatten(2, 3))
    }
}

pub struct FeedForward {
    pub norm: LayerNorm,
    pub widen: Linear,
    pub activation: fn(Tensor) -> Tensor,
    pub narrow: Linear,
}

impl FeedForward {
    /// Includes the residual connection.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        x + self.narrow.forward(&(self.activation)(self.widen.forward(&self.norm.forward(x))))
    }
}

pub struct Block {
    pub norm: LayerNorm,
    pub attention: Attention,
    pub feed_forward: FeedForward,
}

impl Block {
    pub fn forward(&self, x: &Tensor, mask: Mask) -> Tensor {
        let normed = self.norm.forward(x).to_kind(self.attention.output.weight.kind());
        self.feed_forward.forward(&(x + self.attention.forward(&normed, &normed, mask)))
    }

    /// The output for the first token alone, which is all that a last block owes a class token.
    pub fn forward_first(&self, x: &Tensor) -> Tensor {
        let normed = self.norm.forward(x);
        let mixed = self.attention.forward(&normed.narrow(1, 0, 1), &normed, Mask::Open);
        self.feed_forward.forward(&(x.narrow(1, 0, 1) + mixed)).squeeze_dim(1)
    }
}

pub fn run(blocks: &[Block], tokens: Tensor, mask: Mask) -> Tensor {
    blocks.iter().fold(tokens, |x, block| block.forward(&x, mask))
}
