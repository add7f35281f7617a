//! MineCLIP's design at any size: CLIP's two towers, a temporal pool and a residual adapter.
//! Tensors are named as in its checkpoints.

use anyhow::Result;
use lsi_nn::tensors::{self, MINECRAFT_PIXELS};
use lsi_nn::transformer::{self, Attention, Block, FeedForward, Mask, Projections};
use lsi_nn::{Conv, Init, LayerNorm, Linear, Scope};
use lsi_vision::{Frame, Rect, Size};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::{Calibration, Prompt, Scorer};

const EPSILON: f64 = 1e-5;
const TEMPORAL_POSITIONS: i64 = 32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tower {
    pub width: i64,
    pub layers: usize,
    pub heads: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClipConfig {
    pub size: Size,
    pub patch: i64,
    pub vision: Tower,
    pub text: Tower,
    /// Its width is that of the shared embedding. With no layers the pool is a plain mean.
    pub temporal: Tower,
    pub vocabulary: i64,
    pub context: i64,
}

pub struct Clip {
    size: Size,
    vision: Vision,
    text: Text,
    temporal: Option<Temporal>,
    adapter: [Linear; 2],
    residual_weight: Tensor,
    log_scale: Tensor,
}

impl Clip {
    pub fn new(scope: &Scope, config: &ClipConfig) -> Self {
        let (clip, head, width) = (scope.at("clip_model"), scope.at("reward_head"), config.temporal.width);
        Self {
            size: config.size,
            vision: Vision::new(&clip.at("vision_model"), config),
            text: Text::new(&clip.at("text_model"), config),
            temporal: (config.temporal.layers > 0)
                .then(|| Temporal::new(&scope.at("temporal_encoder.attn.model"), config.temporal)),
            adapter: [0, 3].map(|index| Linear::new(&head.at("video_adapter").at(index), width, width)),
            residual_weight: head.get("video_residual_weight", &[], Init::Constant(4.0)),
            log_scale: clip.get("logit_scale", &[], Init::Constant(2.0)),
        }
    }

    /// `[crop, feature]`
    pub fn embed_crops(&self, crops: &[(&Frame, Rect)]) -> Tensor {
        let size = self.size;
        let frames: Vec<Frame> = crops.par_iter().map(|(frame, crop)| frame.zoomed(*crop, size)).collect();
        self.vision.forward(&tensors::standardise(
            &tensors::from_frames(&frames),
            MINECRAFT_PIXELS,
            self.device(),
        ))
    }

    /// From `[video, picture, feature]` to `[video, feature]`, before the adapter.
    pub fn pool(&self, pictures: &Tensor, levels: &[usize]) -> Tensor {
        let mixed = self.temporal.as_ref().map(|temporal| temporal.forward(pictures, levels));
        mixed.as_ref().unwrap_or(pictures).mean_dim(1, false, Kind::Float)
    }

    pub fn adapt(&self, videos: &Tensor) -> Tensor {
        let adapted = self.adapter[1].forward(&self.adapter[0].forward(videos).relu());
        adapted.to_kind(Kind::Float).lerp_tensor(videos, &self.residual_weight.sigmoid())
    }

    /// From tokens `[text, position]` to features that are not normalised.
    pub fn embed_texts(&self, tokens: &Tensor) -> Tensor {
        self.text.forward(&tokens.to(self.device()))
    }

    /// `[video, text]`, from adapted videos.
    pub fn logits(&self, videos: &Tensor, texts: &Tensor) -> Tensor {
        self.log_scale.exp() * tensors::unit(videos).matmul(&tensors::unit(texts).tr())
    }

    fn device(&self) -> Device {
        self.log_scale.device()
    }
}

/// A [`Clip`] with the tokenizer and calibration that it was trained for.
pub(crate) struct ClipScorer {
    pub clip: Clip,
    pub tokenize: fn(&str) -> Result<Vec<i64>>,
    pub calibration: Calibration,
}

impl Scorer for ClipScorer {
    fn batch(&self) -> usize {
        // Activations of about this many pixels stay in the CPU's cache.
        let pixels = if self.clip.device().is_cuda() { 1 << 23 } else { 1 << 18 };
        (pixels / self.clip.size.area()).max(1)
    }

    fn embed_batch(&self, crops: &[(&Frame, Rect)]) -> Tensor {
        self.clip.embed_crops(crops)
    }

    fn pool(&self, pictures: &Tensor, levels: &[usize]) -> Tensor {
        tensors::unit(&self.clip.adapt(&self.clip.pool(&pictures.to(self.clip.device()), levels)))
    }

    fn prompt(&self, text: &str, _contrast: &[String]) -> Result<Prompt> {
        let features = self.clip.embed_texts(&Tensor::from_slice(&(self.tokenize)(text)?).unsqueeze(0));
        let scale = self.clip.log_scale.exp().double_value(&[]) as f32;
        Ok(Prompt {
            texts: vec![text.to_owned()],
            features: vec![tensors::to_vec(&features)],
            scale,
            calibration: self.calibration,
        })
    }
}

/// `x sigmoid(1.702 x)`. In place where no gradient is needed, as this is the widest tensor of a block.
fn quick_gelu(mut x: Tensor) -> Tensor {
    if x.requires_grad() {
        return (x * 1.702).silu() / 1.702;
    }
    x *= 1.702;
    x.silu_().g_mul_scalar_(1.0 / 1.702)
}

fn blocks(scope: &Scope, Tower { width, layers, heads }: Tower) -> Vec<Block> {
    let block = |scope: Scope| Block {
        norm: LayerNorm::new(&scope.at("ln_1"), width, EPSILON),
        attention: Attention::multihead(&scope.at("attn"), width, heads),
        feed_forward: FeedForward {
            norm: LayerNorm::new(&scope.at("ln_2"), width, EPSILON),
            widen: Linear::new(&scope.at("mlp.c_fc"), width, 4 * width),
            activation: quick_gelu,
            narrow: Linear::new(&scope.at("mlp.c_proj"), 4 * width, width),
        },
    };
    (0..layers).map(|layer| block(scope.at("blocks").at(layer))).collect()
}

struct Vision {
    patches: Conv,
    class_token: Tensor,
    positions: Tensor,
    norm_before: LayerNorm,
    blocks: Vec<Block>,
    norm_after: LayerNorm,
    projection: Tensor,
}

impl Vision {
    fn new(scope: &Scope, config: &ClipConfig) -> Self {
        let (width, patch) = (config.vision.width, config.patch);
        let (tokens, init) =
            (config.size.area() as i64 / (patch * patch) + 1, Init::Spread((width as f64).powf(-0.5)));
        Self {
            patches: Conv::new(&scope.at("conv1"), 3, width, patch, patch),
            class_token: scope.get("cls_token", &[width], init),
            positions: scope.get("pos_embed", &[tokens, width], init),
            norm_before: LayerNorm::new(&scope.at("ln_pre"), width, EPSILON),
            blocks: blocks(scope, config.vision),
            norm_after: LayerNorm::new(&scope.at("ln_post"), width, EPSILON),
            projection: scope.get("projection", &[width, config.temporal.width], init),
        }
    }

    fn forward(&self, pixels: &Tensor) -> Tensor {
        let patches = self.patches.forward(pixels).flatten(2, 3).transpose(1, 2); // [picture, patch, width]
        let class_token = self.class_token.expand([patches.size()[0], 1, -1], false);
        let tokens = self
            .norm_before
            .forward(&(Tensor::cat(&[class_token, patches.to_kind(Kind::Float)], 1) + &self.positions));
        let (last, earlier) = self.blocks.split_last().expect("a tower has a block");
        self.norm_after
            .forward(&last.forward_first(&transformer::run(earlier, tokens, Mask::Open)))
            .matmul(&self.projection)
    }
}

struct Text {
    embedding: Tensor,
    positions: Tensor,
    blocks: Vec<Block>,
    norm: LayerNorm,
    projection: Tensor,
}

impl Text {
    fn new(scope: &Scope, config: &ClipConfig) -> Self {
        let width = config.text.width;
        Self {
            embedding: scope.get("token_embedding.weight", &[config.vocabulary, width], Init::Spread(0.2)),
            positions: scope.get("pos_embed", &[config.context, width], Init::Spread(0.01)),
            blocks: blocks(scope, config.text),
            norm: LayerNorm::new(&scope.at("ln_final"), width, EPSILON),
            projection: scope.get(
                "projection",
                &[width, config.temporal.width],
                Init::Spread((width as f64).powf(-0.5)),
            ),
        }
    }

    /// A text's features are those of its end token, which has the highest id.
    fn forward(&self, tokens: &Tensor) -> Tensor {
        let embedded = Tensor::embedding(&self.embedding, tokens, -1, false, false) + &self.positions;
        let mixed = transformer::run(&self.blocks, embedded, Mask::Causal); // [text, position, width]
        let ends = mixed.take_along_dim(&tokens.argmax(1, true).unsqueeze(2), 1).squeeze_dim(1);
        self.norm.forward(&ends).matmul(&self.projection)
    }
}

struct Temporal {
    positions: Tensor,
    blocks: Vec<Block>,
    norm: LayerNorm,
}

impl Temporal {
    fn new(scope: &Scope, Tower { width, layers, heads }: Tower) -> Self {
        let block = |attention: Scope, feed_forward: Scope| Block {
            norm: LayerNorm::new(&attention.at("0.0"), width, EPSILON),
            attention: Attention {
                projections: Projections::Separate(
                    ["1.to_q", "1.to_k", "1.to_v"]
                        .map(|name| Linear::without_bias(&attention.at(name), width, width)),
                ),
                output: Linear::without_bias(&attention.at("1.to_out"), width, width),
                heads,
            },
            feed_forward: FeedForward {
                norm: LayerNorm::new(&feed_forward.at("0.0"), width, EPSILON),
                widen: Linear::new(&feed_forward.at("1.net.0.proj"), width, 8 * width),
                activation: |x| {
                    let halves = x.chunk(2, -1);
                    &halves[0] * halves[1].silu()
                },
                narrow: Linear::new(&feed_forward.at("1.net.3"), 4 * width, width),
            },
        };
        let sublayer = |index: usize| scope.at("attn_layers.layers").at(index);
        Self {
            positions: scope.get("pos_emb.emb.weight", &[TEMPORAL_POSITIONS, width], Init::Spread(1.0)),
            blocks: (0..layers).map(|layer| block(sublayer(2 * layer), sublayer(2 * layer + 1))).collect(),
            norm: LayerNorm::new(&scope.at("norm"), width, EPSILON),
        }
    }

    fn forward(&self, pictures: &Tensor, levels: &[usize]) -> Tensor {
        let levels: Vec<i64> = levels.iter().map(|level| *level as i64).collect();
        let positions = self.positions.index_select(0, &Tensor::from_slice(&levels).to(pictures.device()));
        let tokens = pictures + positions * (pictures.size()[2] as f64).powf(-0.5);
        self.norm.forward(&transformer::run(&self.blocks, tokens, Mask::Open))
    }
}
