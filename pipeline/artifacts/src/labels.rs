//! What `zoom`, `score` and `fuse` write on the way from frames to affordance labels.

use serde::{Deserialize, Serialize};

use crate::array::Field;
use crate::table::Row;

/// `[frame, window, feature]` for zoom videos, and `[step, feature]` for single frames.
pub const EMBEDDINGS: Field<f32> = Field::new("embeddings.zarr");
/// `[text, feature]`: the prompt, and then the phrases that it is scored against.
pub const TEXTS: Field<f32> = Field::new("texts.zarr");
/// `[frame, height, width]`, from 0 to 1.
pub const LABELS: Field<f32> = Field::new("labels.zarr");

/// Where a frame that was chosen for labelling came from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub frame: u32,
    pub episode: u32,
    pub step: u32,
}

impl Row for Sample {
    const FILE: &'static str = "samples.parquet";
}

/// One picture of one zoom video. All frames have the same videos.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Crop {
    pub window: u32,
    pub level: u32,
    pub x0: u32,
    pub y0: u32,
    pub x1: u32,
    pub y1: u32,
    pub is_embedded: bool,
}

impl Row for Crop {
    const FILE: &'static str = "crops.parquet";
}

/// How well one zoom video matches the prompt.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Score {
    pub frame: u32,
    pub window: u32,
    pub logit: f32,
}

impl Row for Score {
    const FILE: &'static str = "scores.parquet";
}
