//! The paper's multimodal Swin U-Net, with the tensor names of its checkpoints. Tokens are
//! `[frame, y, x, width]`.
//!
//! Those checkpoints hold text attention for four levels, but only the third level's reaches the
//! output, and it gives one vector for all positions. We compute that once and skip the rest.

use lsi_nn::transformer::{Attention, Block, FeedForward, Mask, Projections};
use lsi_nn::{Conv, Init, LayerNorm, Linear, Scope};
use tch::{Kind, Tensor};

pub(crate) const SIDE: usize = 224;
pub(crate) const ROOT: &str = "swin_unet";
const PATCH: i64 = 4;
const WINDOW: i64 = 7;
const WIDTH: i64 = 96;
const HEAD_WIDTH: i64 = 32;
const TEXT_HEADS: i64 = 8;
const TEXT_LEVEL: usize = 2;
const EPSILON: f64 = 1e-5;

/// `[frame, y, x, width]` to `[frame * window, 49, width]`.
fn into_windows(x: &Tensor) -> Tensor {
    let (across, width) = (x.size()[1] / WINDOW, x.size()[3]);
    x.reshape([-1, across, WINDOW, across, WINDOW, width]).transpose(2, 3).reshape([
        -1,
        WINDOW * WINDOW,
        width,
    ])
}

/// Lays cells of `cell` x `cell` tokens out on a grid of `across` x `across`.
fn tile(cells: &Tensor, across: i64, cell: i64, width: i64) -> Tensor {
    cells.reshape([-1, across, across, cell, cell, width]).transpose(2, 3).reshape([
        -1,
        across * cell,
        across * cell,
        width,
    ])
}

struct WindowBlock {
    block: Block,
    /// `[offset between two tokens, head]`
    position_bias: Tensor,
    shift: i64,
}

impl WindowBlock {
    fn new(scope: &Scope, width: i64, shift: i64) -> Self {
        let heads = width / HEAD_WIDTH;
        let projections = Projections::Stacked(Linear::new(&scope.at("attn.qkv"), width, 3 * width));
        let block = Block {
            norm: LayerNorm::new(&scope.at("norm1"), width, EPSILON),
            attention: Attention {
                projections,
                output: Linear::new(&scope.at("attn.proj"), width, width),
                heads,
            },
            feed_forward: FeedForward {
                norm: LayerNorm::new(&scope.at("norm2"), width, EPSILON),
                widen: Linear::new(&scope.at("mlp.fc1"), width, 4 * width),
                activation: |x| x.gelu("none"),
                narrow: Linear::new(&scope.at("mlp.fc2"), 4 * width, width),
            },
        };
        let offsets = (2 * WINDOW - 1).pow(2);
        Self {
            block,
            position_bias: scope.get(
                "attn.relative_position_bias_table",
                &[offsets, heads],
                Init::Spread(0.02),
            ),
            shift,
        }
    }

    fn forward(&self, x: &Tensor) -> Tensor {
        let (frames, side, _, width) = x.size4().expect("tokens have four axes");
        let line = |length: i64| Tensor::arange(length, (Kind::Int64, x.device()));
        let places = (line(WINDOW).unsqueeze(1) * (2 * WINDOW - 1) + line(WINDOW)).view(-1);
        let offsets = places.unsqueeze(1) - &places + 2 * WINDOW * (WINDOW - 1);
        let bias = Tensor::embedding(&self.position_bias, &offsets, -1, false, false)
            .permute([2, 0, 1])
            .unsqueeze(0);
        if self.shift == 0 {
            return tile(
                &self.block.forward(&into_windows(x), Mask::Bias(&bias.contiguous())),
                side / WINDOW,
                WINDOW,
                width,
            );
        }
        // Rolling brings opposite edges into one window, and they must not see each other.
        let wrapped = line(side).ge(side - self.shift).to_kind(Kind::Int64);
        let zones = into_windows(&(wrapped.unsqueeze(1) * 2i64 + &wrapped).view([1, side, side, 1]));
        let apart = zones.ne_tensor(&zones.transpose(1, 2)).unsqueeze(1).to_kind(Kind::Float);
        let bias = (apart * -100.0 + bias).repeat([frames, 1, 1, 1]);
        let mixed = self.block.forward(&into_windows(&x.roll([-self.shift; 2], [1, 2])), Mask::Bias(&bias));
        tile(&mixed, side / WINDOW, WINDOW, width).roll([self.shift; 2], [1, 2])
    }
}

/// A level's two blocks. The second shifts its windows, unless one window is the whole picture.
struct Blocks([WindowBlock; 2]);

impl Blocks {
    fn new(scope: &Scope, level: usize) -> Self {
        let shift = if level == 3 { 0 } else { WINDOW / 2 };
        Self(
            [0, 1]
                .map(|index| WindowBlock::new(&scope.at("blocks").at(index), WIDTH << level, index * shift)),
        )
    }

    fn forward(&self, x: &Tensor) -> Tensor {
        self.0[1].forward(&self.0[0].forward(x))
    }
}

/// Halves the sides and doubles the width.
struct Merge(LayerNorm, Linear);

impl Merge {
    fn new(scope: &Scope, width: i64) -> Self {
        Self(
            LayerNorm::new(&scope.at("norm"), 4 * width, EPSILON),
            Linear::without_bias(&scope.at("reduction"), 4 * width, 2 * width),
        )
    }

    fn forward(&self, x: &Tensor) -> Tensor {
        let quads = x.unflatten(2, [-1, 2]).unflatten(1, [-1, 2]).permute([0, 1, 3, 4, 2, 5]).flatten(3, 5);
        self.1.forward(&self.0.forward(&quads))
    }
}

/// Turns each token into `times` x `times` of them.
struct Expand {
    linear: Linear,
    norm: LayerNorm,
    times: i64,
    outputs: i64,
}

impl Expand {
    fn new(scope: &Scope, inputs: i64, outputs: i64, times: i64) -> Self {
        let linear = Linear::without_bias(&scope.at("expand"), inputs, times * times * outputs);
        Self { linear, norm: LayerNorm::new(&scope.at("norm"), outputs, EPSILON), times, outputs }
    }

    fn forward(&self, x: &Tensor) -> Tensor {
        self.norm.forward(&tile(&self.linear.forward(x), x.size()[1], self.times, self.outputs))
    }
}

/// The prompt asks, and the picture's tokens answer.
struct TextAttention {
    projection: Linear,
    attention: Attention,
    norm: LayerNorm,
}

impl TextAttention {
    fn new(scope: &Scope, width: i64, prompt_width: i64) -> Self {
        let (inner, wide) = (scope.at("multi_head_attention"), TEXT_HEADS * width);
        let projections = Projections::Separate(
            ["w_qs", "w_ks", "w_vs"].map(|name| Linear::without_bias(&inner.at(name), width, wide)),
        );
        Self {
            projection: Linear::new(&scope.at("text_projection"), prompt_width, width),
            attention: Attention {
                projections,
                output: Linear::without_bias(&inner.at("fc"), wide, width),
                heads: TEXT_HEADS,
            },
            norm: LayerNorm::new(&inner.at("layer_norm"), width, 1e-6),
        }
    }

    fn forward(&self, x: &Tensor, prompts: &Tensor) -> Tensor {
        let queries = self.projection.forward(prompts).unsqueeze(1).expand([x.size()[0], 1, -1], false);
        self.norm
            .forward(&self.attention.forward(&queries, &x.flatten(1, 2), Mask::Open))
            .unsqueeze(1)
            .expand_as(x)
    }
}

/// One of the three finer levels, on the way down and on the way up.
struct Level {
    down: Blocks,
    merge: Merge,
    expand: Expand,
    join: Linear,
    up: Blocks,
}

pub struct SwinUnet {
    patches: Conv,
    patch_norm: LayerNorm,
    levels: [Level; 3],
    bottom: Blocks,
    bottom_norm: LayerNorm,
    text: TextAttention,
    top_norm: LayerNorm,
    to_pixels: Expand,
    output: Tensor,
}

impl SwinUnet {
    pub fn new(scope: &Scope, prompt_width: i64) -> Self {
        let scope = scope.at(ROOT);
        let level = |level: usize| {
            let (width, down, up) = (WIDTH << level, scope.at("layers").at(level), 3 - level);
            let expand = if level == 2 {
                scope.at("layers_up.0")
            } else {
                scope.at("layers_up").at(up - 1).at("upsample")
            };
            Level {
                down: Blocks::new(&down, level),
                merge: Merge::new(&down.at("downsample"), width),
                expand: Expand::new(&expand, 2 * width, width, 2),
                join: Linear::new(&scope.at("concat_back_dim").at(up), 2 * width, width),
                up: Blocks::new(&scope.at("layers_up").at(up), level),
            }
        };
        let patches = scope.at("patch_embed.proj");
        Self {
            patches: Conv::new(&patches, 3, WIDTH, PATCH, PATCH).with_bias(&patches, 0.0),
            patch_norm: LayerNorm::new(&scope.at("patch_embed.norm"), WIDTH, EPSILON),
            levels: [0, 1, 2].map(level),
            bottom: Blocks::new(&scope.at("layers.3"), 3),
            bottom_norm: LayerNorm::new(&scope.at("norm"), WIDTH << 3, EPSILON),
            text: TextAttention::new(&scope.at("TIA").at(TEXT_LEVEL), WIDTH << TEXT_LEVEL, prompt_width),
            top_norm: LayerNorm::new(&scope.at("norm_up"), WIDTH, EPSILON),
            to_pixels: Expand::new(&scope.at("up"), WIDTH, WIDTH, PATCH),
            output: scope.get("output.weight", &[1, WIDTH, 1, 1], Init::Spread(0.02)),
        }
    }

    /// From `[frame, RGB, 224, 224]` and `[frame or 1, feature]` to logits `[frame, 224, 224]`.
    pub fn forward(&self, pixels: &Tensor, prompts: &Tensor) -> Tensor {
        let tokens = self.patch_norm.forward(&self.patches.forward(pixels).permute([0, 2, 3, 1]));
        self.to_pixels
            .forward(&self.top_norm.forward(&self.descend(0, &tokens, prompts)))
            .matmul(&self.output.view(-1))
    }

    fn descend(&self, index: usize, x: &Tensor, prompts: &Tensor) -> Tensor {
        let Some(level) = self.levels.get(index) else {
            return self.bottom_norm.forward(&self.bottom.forward(x));
        };
        let below = level.expand.forward(&self.descend(
            index + 1,
            &level.merge.forward(&level.down.forward(x)),
            prompts,
        ));
        let skip = if index == TEXT_LEVEL { self.text.forward(x, prompts) } else { x.shallow_clone() };
        level.up.forward(&level.join.forward(&Tensor::cat(&[below, skip], 3)))
    }
}
