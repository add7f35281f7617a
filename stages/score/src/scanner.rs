use std::path::Path;

use anyhow::Result;
use lsi_nn::{Placement, tensors};
use lsi_vision::Frame;
use lsi_zoom::{Blend, Scan, Selection};
use tch::{Device, Tensor};

use crate::{Scorer, load_scorer};

/// A scorer, set up to embed the zoom videos of one scan.
pub struct Scanner {
    scorer: Box<dyn Scorer>,
    levels: Vec<usize>,
    selection: Selection,
}

impl Scanner {
    pub fn load(folder: &Path, scan: &Scan, device: Device) -> Result<Self> {
        Ok(Self::new(load_scorer(folder, Self::placement(scan, device))?, scan))
    }

    pub fn new(scorer: Box<dyn Scorer>, scan: &Scan) -> Self {
        Self { scorer, levels: scan.levels.clone(), selection: scan.selection() }
    }

    /// On a CPU, the exact scan stays in 32 bits.
    pub fn placement(scan: &Scan, device: Device) -> Placement {
        if scan.crops.is_some() || device.is_cuda() { Placement::fast(device) } else { device.into() }
    }

    /// `[window, feature]`
    pub fn embed(&self, frame: &Frame) -> Vec<f32> {
        let embedded =
            self.scorer.embed(&self.selection.crops.iter().map(|crop| (frame, *crop)).collect::<Vec<_>>());
        let pictures = match &self.selection.blend {
            Blend::Indices(indices) => {
                let indices: Vec<i64> = indices.iter().map(|index| *index as i64).collect();
                embedded.index_select(0, &Tensor::from_slice(&indices).to(embedded.device()))
            }
            Blend::Weights(weights) => {
                Tensor::from_slice(weights).view([-1, embedded.size()[0]]).to(embedded.device()).mm(&embedded)
            }
        };
        tensors::to_vec(
            &self.scorer.pool(&pictures.unflatten(0, [-1, self.levels.len() as i64]), &self.levels),
        )
    }
}
