//! One copy of an environment, for a loop that someone else drives.

use anyhow::{Context, Result, ensure};
use lsi_artifacts::episodes::{Episode, Step};
use lsi_artifacts::spaces::Spaces;
use lsi_vision::Frame;

use crate::holds::Holds;
use crate::runner::record;
use crate::{Env, Environment, Observation};

/// Its steps are those of the runner: actions are held as long, and episodes end at the same tick.
pub struct Stepper {
    env: Box<dyn Env>,
    pub spaces: Spaces,
    holds: Holds,
    episode: Episode,
}

impl Stepper {
    pub fn new(environment: &Environment) -> Result<Self> {
        let spaces = environment.spaces()?;
        let env = environment.copies(1)?.remove(0);
        Ok(Self { env, holds: environment.holds(&spaces), spaces, episode: Episode::default() })
    }

    pub fn reset(&mut self, seed: u32) -> Result<(Step, Frame)> {
        self.episode = Episode::default();
        let observation = self.env.reset(seed)?;
        Ok(self.record(seed, &[], observation))
    }

    pub fn step(&mut self, action: &[f32]) -> Result<(Step, Frame)> {
        let last = self.episode.steps.last().context("a step came before any reset")?;
        ensure!(!last.is_last, "the episode is over\nhint: reset the environment");
        let seed = last.episode;
        let observation = self.env.step(action, self.holds.ticks(action, last.tick))?;
        Ok(self.record(seed, action, observation.context("the episode was lost")?))
    }

    /// The episode keeps no pictures.
    fn record(&mut self, seed: u32, action: &[f32], observation: Observation) -> (Step, Frame) {
        record(&mut self.episode, seed, action, Observation { truth: None, ..observation }, &self.spaces);
        (*self.episode.last(), self.episode.frames.remove(0))
    }
}
