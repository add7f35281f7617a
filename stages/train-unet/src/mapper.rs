use std::path::Path;

use anyhow::{Result, ensure};
use lsi_artifacts::{WEIGHTS, files};
use lsi_nn::tensors::{self, MINECRAFT_PIXELS};
use lsi_nn::{Safetensors, Scope, Weights};
use lsi_score::Prompt;
use lsi_vision::{Frame, Plane, Size};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use crate::conv::ConvUnet;

pub(crate) const DESCRIPTION: &str = "unet.json";
/// Activations of about this many pixels stay in the CPU's cache.
const BATCH_PIXELS: usize = 1 << 16;

/// What it takes to rebuild a trained network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Architecture {
    pub side: usize,
    pub widths: Vec<i64>,
    pub prompt_width: i64,
}

/// A U-Net with its prompt: frames in, affordance maps out.
pub struct Mapper {
    network: ConvUnet,
    pub(crate) input_size: Size,
    prompt: Tensor,
}

impl Mapper {
    pub(crate) fn new(scope: &Scope, architecture: &Architecture, prompt: &Prompt, device: Device) -> Self {
        Self {
            network: ConvUnet::new(scope, &architecture.widths, architecture.prompt_width),
            input_size: Size::square(architecture.side),
            prompt: Tensor::from_slice(&prompt.features[0]).unsqueeze(0).to(device),
        }
    }

    /// From the artifacts of `train-unet` and `prompt`.
    pub fn load(unet: &Path, prompt: &Path, device: Device) -> Result<Self> {
        let (architecture, prompt) =
            (files::read_json::<Architecture>(&unet.join(DESCRIPTION))?, Prompt::read(prompt)?);
        ensure!(
            architecture.prompt_width == prompt.features[0].len() as i64,
            "the U-Net was trained with another scorer's prompts"
        );
        let weights = Safetensors::open(&unet.join(WEIGHTS))?;
        Ok(Weights::load(&weights, device, |scope| Self::new(scope, &architecture, &prompt, device))?.0)
    }

    /// Each map covers its whole frame, at the network's own resolution.
    pub fn maps<'a>(&self, frames: impl IntoIterator<Item = &'a Frame>) -> Vec<Plane> {
        let frames: Vec<&Frame> = frames.into_iter().collect();
        let map_batch = |batch: &[&Frame]| {
            let resized: Vec<Frame> = batch.iter().map(|frame| frame.resized(self.input_size)).collect();
            tensors::to_planes(&tch::no_grad(|| {
                self.logits(&self.standardise(&tensors::from_frames(&resized))).sigmoid()
            }))
        };
        frames.chunks((BATCH_PIXELS / self.input_size.area()).max(8)).flat_map(map_batch).collect()
    }

    pub(crate) fn standardise(&self, frames: &Tensor) -> Tensor {
        tensors::standardise(frames, MINECRAFT_PIXELS, self.prompt.device())
    }

    pub(crate) fn output_size(&self) -> Size {
        self.input_size.scaled(0.5)
    }

    pub(crate) fn logits(&self, pixels: &Tensor) -> Tensor {
        self.network.forward(pixels, &self.prompt)
    }
}
