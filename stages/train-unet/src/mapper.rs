use std::path::Path;

use anyhow::{Result, ensure};
use lsi_artifacts::{WEIGHTS, files};
use lsi_nn::{Placement, Safetensors, Weights, tensors};
use lsi_score::Prompt;
use lsi_vision::{Frame, Plane, Size};
use rayon::prelude::*;
use tch::{Device, Tensor};

use crate::network::{Architecture, DESCRIPTION, Network};

/// Activations of about this many pixels stay in the CPU's cache.
const BATCH_PIXELS: usize = 1 << 16;

/// A U-Net with its prompt: frames in, affordance maps out.
pub struct Mapper {
    network: Network,
    prompt: Tensor,
}

impl Mapper {
    /// From the artifacts of `train-unet` and `prompt`.
    pub fn load(unet: &Path, prompt: &Path, placement: Placement) -> Result<Self> {
        let device = placement.device;
        let (architecture, prompt) =
            (files::read_json::<Architecture>(&unet.join(DESCRIPTION))?, Prompt::read(prompt)?);
        ensure!(
            architecture.prompt_width == prompt.features[0].len() as i64,
            "the U-Net was trained with another scorer's prompts"
        );
        // The small U-Net gains nothing from a lower precision.
        let placement = if architecture.conv.is_some() { device.into() } else { placement };
        let (network, _) = Weights::load(&Safetensors::open(&unet.join(WEIGHTS))?, placement, |scope| {
            Network::new(scope, &architecture)
        })?;
        Ok(Self::new(network, &prompt, device))
    }

    pub fn new(network: Network, prompt: &Prompt, device: Device) -> Self {
        Self { network, prompt: Tensor::from_slice(&prompt.features[0]).unsqueeze(0).to(device) }
    }

    /// Each map covers its whole frame, at a resolution that depends on the network.
    pub fn maps<'a>(&self, frames: impl IntoIterator<Item = &'a Frame>) -> Vec<Plane> {
        let frames: Vec<&Frame> = frames.into_iter().collect();
        let outputs = predict(&self.network, &frames, &self.prompt);
        match self.network {
            Network::Conv(..) => outputs,
            Network::Swin(_) => {
                outputs.par_iter().zip(frames).map(|(output, frame)| smooth(output, frame.size)).collect()
            }
        }
    }
}

/// The network's own output for one prompt, `[1, feature]`.
pub(crate) fn predict(network: &Network, frames: &[&Frame], prompt: &Tensor) -> Vec<Plane> {
    let (size, _) = network.sizes();
    let predict_batch = |batch: &[&Frame]| {
        let resized: Vec<Frame> = batch.iter().map(|frame| frame.resized(size)).collect();
        tensors::to_planes(&tch::no_grad(|| {
            network.logits(&tensors::from_frames(&resized), prompt).sigmoid()
        }))
    };
    let pixels = if prompt.device().is_cuda() { BATCH_PIXELS << 6 } else { BATCH_PIXELS };
    frames.chunks((pixels / size.area()).max(2)).flat_map(predict_batch).collect()
}

/// The paper's step from the Swin U-Net's output to a map: a blur 79 high and 51 wide at 160 x 256.
pub fn smooth(output: &Plane, frame: Size) -> Plane {
    output
        .resized(frame)
        .blurred(Size { height: (79 * frame.height / 160) | 1, width: (51 * frame.width / 256) | 1 })
}
