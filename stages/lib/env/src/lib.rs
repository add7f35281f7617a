//! Environments behind one trait, and the one episode runner that collects, trains and evaluates.

mod actor;
mod bridge;
mod child;
mod environment;
mod holds;
mod kind;
mod params;
mod runner;
mod stepper;
mod trial;
mod voxel;
mod worlds;

use std::collections::BTreeMap;

pub use actor::Actor;
use anyhow::Result;
pub use bridge::fitted;
pub use environment::Environment;
pub use kind::{Kind, MODULES};
use lsi_artifacts::spaces::Spaces;
use lsi_vision::Frame;
pub use params::{MOST_TICKS, MinedojoTask, Params, Task};
pub use runner::{Budget, Choice, Policy, RandomPolicy, Turn};
pub use stepper::Stepper;
pub use trial::Trial;
pub use worlds::{Purpose, Worlds, derive_seed};

/// One copy of an environment.
trait Env: Send {
    fn spaces(&self) -> Spaces;

    /// What it took as the picture, the vector and the action, and what it left out.
    fn taken(&self) -> BTreeMap<String, Vec<String>> {
        BTreeMap::new()
    }

    fn reset(&mut self, seed: u32) -> Result<Observation>;

    /// Holds `action` for `ticks`, or until the episode ends. `None` means that the episode was lost.
    fn step(&mut self, action: &[f32], ticks: u32) -> Result<Option<Observation>>;
}

/// A frame, and what happened on the way to it.
struct Observation {
    frame: Frame,
    truth: Option<Vec<u8>>,
    vector: Vec<f32>,
    info: Vec<f32>,
    events: Events,
}

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
struct Events {
    ticks: u32,
    reward: f32,
    /// Unset if nothing says what success is.
    success: Option<bool>,
    terminated: bool,
    truncated: bool,
}

impl Events {
    fn ends_episode(self) -> bool {
        self.success == Some(true) || self.terminated || self.truncated
    }
}
