//! Between pictures and vectors. Pictures are `[row, side, side, 4]`: the map, then red, green and
//! blue. They stay channels-last in memory throughout, which suits the convolutions and the norms.

use lsi_nn::{Conv, Init, LayerNorm, Linear, Scope};
use tch::{Kind, Tensor};

use super::fused;
use super::layers::{EPSILON, Mlp};
use super::{AgentConfig, symlog};

const CHANNELS: i64 = 4;
const KERNEL: i64 = 4;
const VECTOR_LAYERS: usize = 2;
/// The side at which the convolutions end.
const SMALLEST_SIDE: i64 = 4;

/// The side of the squares that the first layer takes whole, or 1.
fn patch(config: &AgentConfig) -> i64 {
    config.model.patch.unwrap_or(1)
}

/// The side of the first layer's output.
fn first_side(config: &AgentConfig) -> i64 {
    config.side as i64 / patch(config).max(2)
}

/// The channels at each resolution, from the picture's down.
fn widths(config: &AgentConfig) -> Vec<i64> {
    let layers = (first_side(config) / SMALLEST_SIDE).ilog2() + 1;
    let pixels = CHANNELS * patch(config).pow(2);
    [pixels].into_iter().chain((0..layers).map(|level| config.model.depth << level)).collect()
}

/// The kernel and the stride at a `level` from the picture's down. On patches, the first is a plain product.
fn kernel_and_stride(config: &AgentConfig, level: usize) -> [i64; 2] {
    if level == 0 && patch(config) > 1 { [1, 1] } else { [KERNEL, 2] }
}

/// `[row, side / patch, side / patch, patch * patch * 4]`
fn to_patches(pictures: &Tensor, patch: i64) -> Tensor {
    let across = pictures.size()[1] / patch;
    let split = pictures.view([-1, across, patch, across, patch * CHANNELS]);
    split.transpose(2, 3).flatten(3, 4)
}

fn from_patches(patches: &Tensor, patch: i64) -> Tensor {
    let side = patches.size()[1] * patch;
    patches.unflatten(3, [patch, -1]).transpose(2, 3).reshape([-1, side, side, CHANNELS])
}

/// How many pictures to take at once. On a CPU, the widest layer of so many stays in the cache.
fn chunk_rows(config: &AgentConfig, pictures: &Tensor) -> i64 {
    let widest = first_side(config).pow(2) * config.model.depth;
    if pictures.device().is_cuda() { pictures.size()[0] } else { ((1 << 20) / widest).max(32) }
}

/// From bytes to the range -0.5 to 0.5.
fn centred(pictures: &Tensor) -> Tensor {
    let mut values = pictures.to_kind(Kind::Float);
    values *= 1.0 / 255.0;
    values -= 0.5;
    values
}

fn convolve(conv: &Conv, x: &Tensor) -> Tensor {
    match conv.as_linear() {
        Some(linear) => linear.forward(x),
        None => conv.forward(&x.permute([0, 3, 1, 2])).permute([0, 2, 3, 1]),
    }
}

fn norm(layers: &Scope, index: usize, width: i64) -> LayerNorm {
    LayerNorm::new(&layers.at(3 * index + 1).at("norm"), width, EPSILON)
}

fn run(layers: &[(Conv, LayerNorm)], x: Tensor) -> Tensor {
    layers.iter().fold(x, |x, (conv, norm)| fused::norm_silu(norm, &convolve(conv, &x)))
}

pub struct Encoder {
    config: AgentConfig,
    layers: Vec<(Conv, LayerNorm)>,
    reward: Option<Mlp>,
    vector: Option<Mlp>,
    pub(super) width: i64,
}

impl Encoder {
    pub(super) fn new(scope: &Scope, config: &AgentConfig) -> Self {
        let (model, widths, layers) = (&config.model, widths(config), scope.at("_cnn.layers"));
        let layer = |(index, pair): (usize, &[i64])| {
            let [kernel, stride] = kernel_and_stride(config, index);
            (
                Conv::new(&layers.at(3 * index), pair[0], pair[1], kernel, stride),
                norm(&layers, index, pair[1]),
            )
        };
        let layers = widths.windows(2).enumerate().map(layer).collect();
        let reward = (model.reward_layers > 0)
            .then(|| Mlp::new(&scope.at("_mlp"), "Encoder", 1, model.reward_units, model.reward_layers));
        let vector = (config.vector > 0).then(|| {
            Mlp::new(&scope.at("_vector"), "Encoder", config.vector as i64, model.units, VECTOR_LAYERS)
        });
        let width = widths[widths.len() - 1] * SMALLEST_SIDE.pow(2)
            + reward.as_ref().map_or(0, |_| model.reward_units)
            + vector.as_ref().map_or(0, |_| model.units);
        Self { config: config.clone(), layers, reward, vector, width }
    }

    /// `pictures` are bytes, `rewards` are `[row]` and `vectors` are `[row, number]`.
    pub fn forward(&self, pictures: &Tensor, rewards: &Tensor, vectors: &Tensor) -> Tensor {
        let see = |chunk: &Tensor| {
            let smallest = run(&self.layers, centred(&to_patches(chunk, patch(&self.config))));
            smallest.permute([0, 3, 1, 2]).flatten(1, 3)
        };
        let chunks = pictures.split(chunk_rows(&self.config, pictures), 0);
        let seen = Tensor::cat(&chunks.iter().map(see).collect::<Vec<_>>(), 0); // [row, channel * 4 * 4]
        let of_rewards = self.reward.iter().map(|mlp| mlp.forward(&symlog(rewards).unsqueeze(1)));
        let of_vectors = self.vector.iter().map(|mlp| mlp.forward(&symlog(vectors)));
        of_rewards.chain(of_vectors).fold(seen, |all, more| Tensor::cat(&[all, more], 1))
    }
}

pub struct Decoder {
    config: AgentConfig,
    input: Linear,
    layers: Vec<(Conv, LayerNorm)>,
    output: Conv,
    bias: Tensor,
}

impl Decoder {
    pub(super) fn new(scope: &Scope, config: &AgentConfig, features: i64) -> Self {
        let (widths, layers) = (widths(config).into_iter().rev().collect::<Vec<_>>(), scope.at("layers"));
        let last = widths.len() - 2;
        let conv = |index: usize| {
            let [kernel, stride] = kernel_and_stride(config, last - index);
            Conv::transposed(&layers.at(3 * index), widths[index], widths[index + 1], kernel, stride)
        };
        Self {
            config: config.clone(),
            input: Linear::new(&scope.at("_linear_layer"), features, widths[0] * SMALLEST_SIDE.pow(2)),
            layers: (0..last).map(|index| (conv(index), norm(&layers, index, widths[index + 1]))).collect(),
            output: conv(last),
            bias: layers.at(3 * last).get("bias", &[CHANNELS], Init::Constant(0.0)),
        }
    }

    /// Pictures centred on 0.
    pub fn forward(&self, features: &Tensor) -> Tensor {
        from_patches(&self.enlarge(&self.input.forward(features)), patch(&self.config)) + &self.bias
    }

    /// `[row, channel]`: the summed squared error against `pictures`, which are bytes.
    pub fn errors(&self, features: &Tensor, pictures: &Tensor) -> Tensor {
        let rows = chunk_rows(&self.config, pictures);
        let error = |(smallest, pictures): (&Tensor, Tensor)| {
            // The order of the pixels is nothing to a sum, so both stay in patches.
            let by_pixel = |patches: Tensor| patches.flatten(1, 2).unflatten(2, [-1, CHANNELS]);
            let target = to_patches(&pictures, patch(&self.config));
            fused::squared_error(&by_pixel(self.enlarge(smallest)), &self.bias, &by_pixel(target))
        };
        let chunks = self.input.forward(features).split(rows, 0);
        Tensor::cat(&chunks.iter().zip(pictures.split(rows, 0)).map(error).collect::<Vec<_>>(), 0)
    }

    /// In patches, and without the last bias.
    fn enlarge(&self, smallest: &Tensor) -> Tensor {
        let widest = run(&self.layers, smallest.unflatten(1, [SMALLEST_SIDE, SMALLEST_SIDE, -1]));
        convolve(&self.output, &widest)
    }
}
