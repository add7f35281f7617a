//! Rollouts: what `collect` writes, and what every set of pairs holds too.

use lsi_vision::{Frame, Plane};
use serde::{Deserialize, Serialize};

use crate::array::Field;
use crate::table::Row;

/// `[step, height, width, RGB]`
pub const FRAMES: Field<u8> = Field::new("frames.zarr");
/// `[step, height, width]`: 1 on the target. Only the built-in world knows it, and only measuring reads it.
pub const TRUTH: Field<u8> = Field::new("truth.zarr");
/// Holds [`Spaces`].
pub const SPACES: &str = "env.json";

/// What an agent must know of an environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spaces {
    pub actions: usize,
    /// The most ticks that an episode lasts.
    pub limit: u32,
}

/// One frame, with the action and the reward that led to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The seed that the environment was reset with.
    pub episode: u32,
    pub step: u32,
    /// The environment's own steps so far. A repeated move takes several.
    pub tick: u32,
    pub action: Option<u32>,
    pub reward: f32,
    pub is_first: bool,
    pub is_last: bool,
    /// Nothing can follow: success or death, but not the time limit.
    pub is_terminal: bool,
    pub is_success: bool,
}

impl Row for Step {
    const FILE: &'static str = "steps.parquet";
}

pub type EpisodeHash = blake3::Hash;

/// An episode in memory. `truth` and `maps` have a row for each step, or none at all.
#[derive(Clone, Debug, Default)]
pub struct Episode {
    pub steps: Vec<Step>,
    pub frames: Vec<Frame>,
    pub truth: Vec<Vec<u8>>,
    /// The affordance map of each frame.
    pub maps: Vec<Plane>,
}

impl Episode {
    pub fn last(&self) -> &Step {
        self.steps.last().expect("an episode starts with its reset")
    }

    pub fn content_hash(&self) -> EpisodeHash {
        let mut hasher = blake3::Hasher::new();
        for (step, frame) in self.steps.iter().zip(&self.frames) {
            hasher
                .update(&step.action.unwrap_or(u32::MAX).to_le_bytes())
                .update(&step.reward.to_le_bytes())
                .update(&frame.pixels);
        }
        hasher.finalize()
    }
}

/// How one evaluation episode ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// `agent` or `random`.
    pub policy: String,
    pub episode: u32,
    pub success: bool,
    pub steps: u32,
    pub ticks: u32,
    pub reward: f32,
}

impl Row for Outcome {
    const FILE: &'static str = "episodes.parquet";
}
