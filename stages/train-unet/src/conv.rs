//! A small convolutional U-Net. The prompt scales and shifts the channels of every level.

use lsi_nn::{Conv, Linear, Scope, tensors};
use tch::Tensor;

/// Most of a map is background, so training starts from there.
const INITIAL_LOGIT: f32 = -2.0;

struct Level {
    down: Conv,
    condition: Linear,
    /// Brings the next, coarser level to this one's width.
    lateral: Conv,
    merge: Conv,
}

pub struct ConvUnet {
    levels: Vec<Level>,
    head: Conv,
}

impl ConvUnet {
    pub fn new(scope: &Scope, widths: &[i64], prompt_width: i64) -> Self {
        let conv = |scope: Scope, inputs, outputs, kernel, stride| {
            Conv::new(&scope, inputs, outputs, kernel, stride).with_bias(&scope, 0.0)
        };
        let level = |(index, &width): (usize, &i64)| {
            let scope = scope.at("levels").at(index);
            let (finer, coarser) = (
                index.checked_sub(1).map_or(3, |finer| widths[finer]),
                *widths.get(index + 1).unwrap_or(&width),
            );
            Level {
                down: conv(scope.at("down"), finer, width, 4, 2),
                condition: Linear::new(&scope.at("condition"), prompt_width, 2 * width),
                lateral: conv(
                    scope.at("lateral"),
                    coarser,
                    width,
                    if index + 1 == widths.len() { 3 } else { 1 },
                    1,
                ),
                merge: conv(scope.at("merge"), width, width, 3, 1),
            }
        };
        let head =
            Conv::new(&scope.at("head"), widths[0], 1, 1, 1).with_bias(&scope.at("head"), INITIAL_LOGIT);
        Self { levels: widths.iter().enumerate().map(level).collect(), head }
    }

    /// From `[frame, RGB, side, side]` and `[frame or 1, feature]` to logits `[frame, side / 2, side / 2]`.
    pub fn forward(&self, pixels: &Tensor, prompts: &Tensor) -> Tensor {
        self.head.forward(&descend(&self.levels, pixels, &tensors::unit(prompts))).squeeze_dim(1)
    }
}

fn descend(levels: &[Level], finer: &Tensor, prompts: &Tensor) -> Tensor {
    let (level, coarser) = levels.split_first().expect("a U-Net has a level");
    let film = level.condition.forward(prompts).unsqueeze(2).unsqueeze(3).chunk(2, 1);
    let own = film[1].addcmul(&level.down.forward(finer), &(&film[0] + 1.0)).silu();
    let context = match coarser {
        [] => level.lateral.forward(&own).silu(),
        _ => level.lateral.forward(&descend(coarser, &own, prompts)).upsample_bilinear2d(
            &own.size()[2..],
            false,
            None,
            None,
        ),
    };
    level.merge.forward(&(own + context)).silu()
}
