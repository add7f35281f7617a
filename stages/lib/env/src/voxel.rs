use anyhow::{Context, Result};
use lsi_artifacts::spaces::Spaces;
use lsi_vision::Size;
use lsi_world::{Action, Goal, World};

use crate::{Env, Events, Observation};

/// The built-in world. Success pays 1 and ends the episode.
pub(crate) struct Voxel {
    pub goal: Goal,
    pub size: Size,
    pub limit: u32,
    pub world: Option<World>,
}

impl Env for Voxel {
    fn spaces(&self) -> Spaces {
        Spaces::discrete(Action::ALL.len(), self.limit)
    }

    fn reset(&mut self, seed: u32) -> Result<Observation> {
        let world = self.world.insert(World::new(seed, self.goal)?);
        Ok(observe(world, self.goal, self.size, Events::default()))
    }

    fn step(&mut self, action: &[f32], ticks: u32) -> Result<Option<Observation>> {
        let world = self.world.as_mut().context("a step came before any reset")?;
        let events = match (1..=ticks).find(|_| world.tick(Action::ALL[action[0] as usize])) {
            Some(ticks) => {
                Events { ticks, reward: 1.0, success: Some(true), terminated: true, truncated: false }
            }
            None => Events { ticks, success: Some(false), ..Events::default() },
        };
        Ok(Some(observe(world, self.goal, self.size, events)))
    }
}

fn observe(world: &World, goal: Goal, size: Size, events: Events) -> Observation {
    let (view, target) = (world.render(size), goal.target.thing());
    let truth = view.things.iter().map(|thing| u8::from(*thing == target)).collect();
    Observation { frame: view.frame, truth: Some(truth), vector: Vec::new(), info: Vec::new(), events }
}
