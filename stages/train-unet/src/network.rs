use lsi_nn::Scope;
use lsi_vision::Size;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::conv::ConvUnet;
use crate::swin::{self, SwinUnet};

/// Holds the [`Architecture`].
pub(crate) const DESCRIPTION: &str = "unet.json";

/// What it takes to rebuild a trained network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Architecture {
    /// Unset for the Swin U-Net.
    pub conv: Option<ConvSizes>,
    pub prompt_width: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConvSizes {
    pub side: usize,
    pub widths: Vec<i64>,
}

pub enum Network {
    Conv(ConvUnet, usize),
    Swin(Box<SwinUnet>),
}

impl Network {
    pub fn new(scope: &Scope, Architecture { conv, prompt_width }: &Architecture) -> Self {
        match conv {
            Some(sizes) => Self::Conv(ConvUnet::new(scope, &sizes.widths, *prompt_width), sizes.side),
            None => Self::Swin(Box::new(SwinUnet::new(scope, *prompt_width))),
        }
    }

    /// The sizes of its input and its output.
    pub(crate) fn sizes(&self) -> (Size, Size) {
        match self {
            Self::Conv(_, side) => (Size::square(*side), Size::square(side / 2)),
            Self::Swin(_) => (Size::square(swin::SIDE), Size::square(swin::SIDE)),
        }
    }

    /// From bytes `[frame, side, side, RGB]` and `[frame or 1, feature]`, on the prompts' device.
    pub fn logits(&self, frames: &Tensor, prompts: &Tensor) -> Tensor {
        let pixels =
            lsi_nn::tensors::standardise(frames, lsi_nn::tensors::MINECRAFT_PIXELS, prompts.device());
        match self {
            Self::Conv(network, _) => network.forward(&pixels, prompts),
            Self::Swin(network) => network.forward(&pixels, prompts),
        }
    }
}
