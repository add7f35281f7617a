use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::network::{Architecture, ConvSizes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    Conv,
    Swin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Recipe {
    Fast,
    Paper,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// `conv` is a small convolutional U-Net, and `swin` is the paper's.
    pub model: Model,
    /// For `conv`: the side to which frames are resized. Maps come out at half of it.
    #[schemars(range(min = 16, max = 512))]
    pub size: usize,
    /// For `conv`: channels at each level, from fine to coarse. Each level halves the picture.
    #[schemars(length(min = 1, max = 6), inner(range(min = 1, max = 1024)))]
    pub widths: Vec<i64>,
    /// For `swin`: the authors' `.pth`, or an ImageNet Swin-T by name or folder. Unset or "": from scratch.
    pub init: Option<String>,
    /// Ids of other runs' `fuse` artifacts. Their frames, labels and prompts join the training set.
    #[serde(default)]
    pub more_labels: Vec<String>,
    /// Gradient steps. With 0 the authors' file in `init` is used as it is, and nothing is labelled.
    #[schemars(range(max = 10_000_000))]
    pub updates: usize,
    /// Frames in each step.
    #[schemars(range(min = 1, max = 4096))]
    pub batch: usize,
    /// `paper` is squared error by SGD with polynomial decay. `fast` is cross-entropy by Adam.
    pub recipe: Recipe,
    /// The peak learning rate.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub rate: f64,
    /// The share of frames, the last ones, that are kept out of training to measure it.
    #[schemars(range(min = 0.01, max = 0.5))]
    pub held_out: f64,
    /// Seeds the weights and the batches.
    pub seed: u64,
}

impl Params {
    pub(crate) fn architecture(&self, prompt_width: i64) -> Architecture {
        let conv =
            (self.model == Model::Conv).then(|| ConvSizes { side: self.size, widths: self.widths.clone() });
        Architecture { conv, prompt_width }
    }
}
