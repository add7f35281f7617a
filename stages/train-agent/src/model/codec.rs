//! Between pictures and vectors. Pictures are `[row, side, side, 4]`: the map, then red, green and
//! blue. They stay channels-last in memory throughout, which suits the convolutions and the norms.

use lsi_nn::{Conv, LayerNorm, Linear, Scope};
use tch::Tensor;

use super::layers::{EPSILON, Mlp};
use super::{AgentConfig, symlog};

const CHANNELS: i64 = 4;
const KERNEL: i64 = 4;
/// The side at which the convolutions end.
const SMALLEST_SIDE: i64 = 4;

/// The channels at each resolution, from the picture's down.
fn widths(config: &AgentConfig) -> Vec<i64> {
    let halvings = (config.side as i64 / SMALLEST_SIDE).ilog2();
    [CHANNELS].into_iter().chain((0..halvings).map(|level| config.model.depth << level)).collect()
}

fn convolve(conv: &Conv, x: &Tensor) -> Tensor {
    conv.forward(&x.permute([0, 3, 1, 2])).permute([0, 2, 3, 1])
}

fn norm(layers: &Scope, index: usize, width: i64) -> LayerNorm {
    LayerNorm::new(&layers.at(3 * index + 1).at("norm"), width, EPSILON)
}

fn run(layers: &[(Conv, LayerNorm)], x: Tensor) -> Tensor {
    layers.iter().fold(x, |x, (conv, norm)| norm.forward(&convolve(conv, &x)).silu())
}

pub struct Encoder {
    layers: Vec<(Conv, LayerNorm)>,
    reward: Option<Mlp>,
    pub(super) width: i64,
}

impl Encoder {
    pub(super) fn new(scope: &Scope, config: &AgentConfig) -> Self {
        let (model, widths, layers) = (&config.model, widths(config), scope.at("_cnn.layers"));
        let layer = |(index, pair): (usize, &[i64])| {
            (Conv::new(&layers.at(3 * index), pair[0], pair[1], KERNEL, 2), norm(&layers, index, pair[1]))
        };
        let layers = widths.windows(2).enumerate().map(layer).collect();
        let reward = (model.reward_layers > 0)
            .then(|| Mlp::new(&scope.at("_mlp"), "Encoder", 1, model.reward_units, model.reward_layers));
        let width = widths[widths.len() - 1] * SMALLEST_SIDE.pow(2)
            + reward.as_ref().map_or(0, |_| model.reward_units);
        Self { layers, reward, width }
    }

    /// `pictures` are centred on 0, and `rewards` are `[row]`.
    pub fn forward(&self, pictures: &Tensor, rewards: &Tensor) -> Tensor {
        let seen = run(&self.layers, pictures.shallow_clone()).permute([0, 3, 1, 2]).flatten(1, 3);
        match &self.reward {
            Some(mlp) => Tensor::cat(&[seen, mlp.forward(&symlog(rewards).unsqueeze(1))], 1),
            None => seen,
        }
    }
}

pub struct Decoder {
    input: Linear,
    layers: Vec<(Conv, LayerNorm)>,
    output: Conv,
}

impl Decoder {
    pub(super) fn new(scope: &Scope, config: &AgentConfig, features: i64) -> Self {
        let (widths, layers) = (widths(config).into_iter().rev().collect::<Vec<_>>(), scope.at("layers"));
        let conv = |index: usize| {
            Conv::transposed(&layers.at(3 * index), widths[index], widths[index + 1], KERNEL, 2)
        };
        let last = widths.len() - 2;
        Self {
            input: Linear::new(&scope.at("_linear_layer"), features, widths[0] * SMALLEST_SIDE.pow(2)),
            layers: (0..last).map(|index| (conv(index), norm(&layers, index, widths[index + 1]))).collect(),
            output: conv(last).with_bias(&layers.at(3 * last), 0.0),
        }
    }

    /// Pictures centred on 0.
    pub fn forward(&self, features: &Tensor) -> Tensor {
        convolve(
            &self.output,
            &run(&self.layers, self.input.forward(features).unflatten(1, [SMALLEST_SIDE, SMALLEST_SIDE, -1])),
        )
    }
}
