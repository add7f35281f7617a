//! Plays whole episodes on several copies of an environment at once, on a fixed schedule.

use anyhow::Result;
use lsi_artifacts::episodes::{Episode, Step};
use lsi_vision::Plane;
use rayon::prelude::*;

use crate::{Environment, Events, Observation, Worlds, derive_seed};

/// An episode that waits for an action. Its last row is the present.
pub struct Turn<'a> {
    /// Which copy of the environment plays it.
    pub slot: usize,
    pub episode: &'a Episode,
}

pub struct Choice {
    pub action: usize,
    /// The affordance map that the policy saw, which the episode keeps.
    pub map: Option<Plane>,
}

pub trait Policy {
    /// One choice for each turn. It also sees each episode's last frame, where its action is unused.
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>>;
}

/// Uniform actions that depend only on the episode's seed and the step.
pub struct RandomPolicy {
    pub actions: usize,
}

impl Policy for RandomPolicy {
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>> {
        let draw = |step: &Step| {
            derive_seed(step.episode.into(), "action", step.step.into()) as usize % self.actions
        };
        Ok(turns.iter().map(|turn| Choice { action: draw(turn.episode.last()), map: None }).collect())
    }
}

/// When to stop starting episodes.
#[derive(Clone, Copy)]
pub enum Budget {
    Episodes(usize),
    /// At least `rows` rows, and at least one episode. Each is cut off after `cut` steps, unless that is 0.
    Steps {
        rows: usize,
        cut: usize,
    },
}

struct Playing {
    index: usize,
    episode: Episode,
    action: usize,
}

impl Environment {
    /// Hands each episode to `finished` as it ends, with its index among `worlds`.
    pub fn play(
        &self,
        policy: &mut dyn Policy,
        worlds: Worlds,
        budget: Budget,
        mut finished: impl FnMut(usize, Episode) -> Result<()>,
    ) -> Result<()> {
        let spaces = self.spaces()?;
        let holds: Vec<u32> = (0..spaces.actions).map(|action| self.ticks_of(action)).collect();
        let most_steps = if let Budget::Steps { cut: cut @ 1.., .. } = budget { cut } else { usize::MAX };
        let longest =
            most_steps.min(spaces.limit as usize * holds.len() / holds.iter().sum::<u32>() as usize) + 1;
        let mut slots: Vec<Option<Playing>> = (0..self.params.parallel).map(|_| None).collect();
        let (mut started, mut episodes, mut rows) = (0, 0, 0);
        loop {
            // Counting what the running episodes are likely to add keeps the overshoot small.
            let typical = usize::checked_div(rows, episodes).unwrap_or(longest);
            for slot in 0..slots.len() {
                let running =
                    || slots.iter().flatten().map(|playing| playing.episode.steps.len().max(typical));
                let is_wanted = match budget {
                    Budget::Episodes(wanted) => episodes + running().count() < wanted,
                    Budget::Steps { rows: wanted, .. } => rows + running().sum::<usize>() < wanted.max(1),
                };
                if is_wanted && slots[slot].is_none() {
                    slots[slot] = Some(Playing { index: started, episode: Episode::default(), action: 0 });
                    started += 1;
                }
            }
            let Some(last_busy) = slots.iter().rposition(Option::is_some) else { return Ok(()) };

            let mut copies = self.copies(last_busy + 1)?;
            copies.par_iter_mut().zip(&mut slots).try_for_each(|(env, slot)| {
                let Some(Playing { index, episode, action }) = slot else { return Ok(()) };
                let seed = worlds.seed(*index);
                let observation = match episode.steps.last() {
                    None => Some(env.reset(seed)?),
                    Some(last) => env.step(*action, holds[*action].min(spaces.limit - last.tick))?,
                };
                match observation {
                    Some(mut observation) => {
                        observation.events.truncated |= episode.steps.len() == most_steps;
                        record(episode, seed, *action, observation, spaces.limit)
                    }
                    None => *slot = None,
                }
                anyhow::Ok(())
            })?;
            drop(copies);

            let turns = slots
                .iter()
                .enumerate()
                .filter_map(|(slot, playing)| Some(Turn { slot, episode: &playing.as_ref()?.episode }));
            let turns: Vec<Turn> = turns.collect();
            let choices = if turns.is_empty() { Vec::new() } else { policy.act(&turns)? };
            for (playing, choice) in slots.iter_mut().flatten().zip(choices) {
                playing.action = choice.action;
                playing.episode.maps.extend(choice.map);
            }
            for done in
                slots.iter_mut().filter_map(|slot| slot.take_if(|playing| playing.episode.last().is_last))
            {
                (episodes, rows) = (episodes + 1, rows + done.episode.steps.len());
                finished(done.index, done.episode)?;
            }
        }
    }

    /// Returns the episodes in the order in which they started.
    pub fn gather(&self, policy: &mut dyn Policy, worlds: Worlds, budget: Budget) -> Result<Vec<Episode>> {
        let mut episodes = std::collections::BTreeMap::new();
        self.play(policy, worlds, budget, |index, episode| {
            episodes.insert(index, episode);
            Ok(())
        })?;
        Ok(episodes.into_values().collect())
    }
}

fn record(episode: &mut Episode, seed: u32, action: usize, observation: Observation, limit: u32) {
    let Events { ticks, reward, success, terminated, truncated } = observation.events;
    let is_first = episode.steps.is_empty();
    let tick = episode.steps.last().map_or(0, |last| last.tick + ticks);
    episode.steps.push(Step {
        episode: seed,
        step: episode.steps.len() as u32,
        tick,
        action: (!is_first).then_some(action as u32),
        reward,
        is_first,
        is_last: success || terminated || truncated || tick >= limit,
        is_terminal: success || terminated,
        is_success: success,
    });
    episode.frames.push(observation.frame);
    episode.truth.extend(observation.truth);
}
