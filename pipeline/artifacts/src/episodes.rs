//! Rollouts: what `collect` writes, and what every set of pairs holds too.

use lsi_vision::{Frame, Plane};
use serde::{Deserialize, Serialize};

use crate::array::Field;
use crate::extras::Extras;
use crate::spaces::Action;
use crate::table::Row;

/// `[step, height, width, RGB]`
pub const FRAMES: Field<u8> = Field::new("frames.zarr");
/// `[step, height, width]`: 1 on the target. Only the built-in world knows it, and only measuring reads it.
pub const TRUTH: Field<u8> = Field::new("truth.zarr");

/// One frame, with the action and the reward that led to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The seed that the environment was reset with.
    pub episode: u32,
    pub step: u32,
    /// The environment's own steps so far. A repeated move takes several.
    pub tick: u32,
    /// Unset at a reset, and where it takes more than one integer.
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
    pub extras: Extras,
    /// Whether the environment, or the manifest, says what success is.
    pub is_judged: bool,
    /// Whether the environment crashed after its last step.
    pub has_crashed: bool,
}

impl Episode {
    pub fn last(&self) -> &Step {
        self.steps.last().expect("an episode starts with its reset")
    }

    /// The one that led to its last step.
    pub fn last_action(&self) -> Option<Action> {
        self.extras.action(self.last(), self.steps.len() - 1)
    }

    /// The sum of its rewards.
    pub fn episode_return(&self) -> f32 {
        self.steps.iter().map(|step| step.reward).sum()
    }

    pub fn content_hash(&self) -> EpisodeHash {
        let mut hasher = blake3::Hasher::new();
        for (step, frame) in self.steps.iter().zip(&self.frames) {
            hasher
                .update(&step.action.unwrap_or(u32::MAX).to_le_bytes())
                .update(&step.reward.to_le_bytes())
                .update(&frame.pixels);
        }
        for numbers in self.extras.actions.iter().chain(&self.extras.vectors) {
            hasher.update(bytemuck::cast_slice(numbers));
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
    /// Unset if nothing says what success is.
    pub success: Option<bool>,
    pub steps: u32,
    pub ticks: u32,
    pub reward: f32,
    /// It then counts as a failure, with the rewards that it had.
    #[serde(default)]
    pub crashed: bool,
}

impl Row for Outcome {
    const FILE: &'static str = "episodes.parquet";
}
