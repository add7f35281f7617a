//! Plays whole episodes on several copies of an environment at once, on a fixed schedule.

use anyhow::Result;
use lsi_artifacts::episodes::{Episode, Step};
use lsi_artifacts::spaces::{Action, ActionSpace, Spaces};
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
    pub action: Action,
    /// The affordance map that the policy saw, which the episode keeps.
    pub map: Option<Plane>,
}

pub trait Policy {
    /// One choice for each turn. It also sees each episode's last frame, where its action is unused.
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>>;
}

/// Uniform actions that depend only on the episode's seed and the step.
pub struct RandomPolicy {
    pub actions: ActionSpace,
}

impl Policy for RandomPolicy {
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>> {
        let draw = |step: &Step| {
            random_action(&self.actions, derive_seed(step.episode.into(), "action", step.step.into()))
        };
        Ok(turns.iter().map(|turn| Choice { action: draw(turn.episode.last()), map: None }).collect())
    }
}

pub(crate) fn random_action(space: &ActionSpace, seed: u64) -> Action {
    let draw = |part: usize| if part == 0 { seed } else { derive_seed(seed, "part", part as u64) };
    let choices = space.choices().iter().enumerate().map(|(part, size)| (draw(part) % *size as u64) as f32);
    let reals =
        (space.choices().len()..space.parts()).map(|part| 2.0 * (draw(part) as f32 / u64::MAX as f32) - 1.0);
    choices.chain(reals).collect()
}

/// When to stop starting episodes.
#[derive(Clone, Copy)]
pub enum Budget {
    /// Exactly these worlds. An episode that crashes is handed over as far as it came.
    Episodes(usize),
    /// At least `rows` rows, and at least one episode, not counting those that crash.
    /// Each is cut off after `cut` steps, unless that is 0.
    Steps { rows: usize, cut: usize },
}

struct Playing {
    index: usize,
    episode: Episode,
    action: Action,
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
        let holds = self.holds(&spaces);
        let seeds = self.seeds(worlds);
        let most_steps = if let Budget::Steps { cut: cut @ 1.., .. } = budget { cut } else { usize::MAX };
        let longest = most_steps.min(holds.steps_to_limit()) + 1;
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
                    slots[slot] =
                        Some(Playing { index: started, episode: Episode::default(), action: Action::new() });
                    started += 1;
                }
            }
            let Some(last_busy) = slots.iter().rposition(Option::is_some) else { return Ok(()) };

            let mut copies = self.copies(last_busy + 1)?;
            copies.par_iter_mut().zip(&mut slots).try_for_each(|(env, slot)| {
                let Some(Playing { index, episode, action }) = slot else { return Ok(()) };
                let seed = seeds(*index);
                let observation = match episode.steps.last() {
                    None => Some(env.reset(seed)?),
                    Some(last) => env.step(action, holds.ticks(action, last.tick))?,
                };
                match observation {
                    Some(mut observation) => {
                        observation.events.truncated |= episode.steps.len() == most_steps;
                        record(episode, seed, action, observation, &spaces)
                    }
                    None if matches!(budget, Budget::Episodes(_)) => episode.has_crashed = true,
                    None => {
                        eprintln!("warning: an unfinished episode was lost, and another takes its place");
                        *slot = None;
                    }
                }
                anyhow::Ok(())
            })?;
            drop(copies);

            for crashed in
                slots.iter_mut().filter_map(|slot| slot.take_if(|playing| playing.episode.has_crashed))
            {
                episodes += 1;
                finished(crashed.index, crashed.episode)?;
            }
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

/// `action` is empty at a reset.
pub(crate) fn record(
    episode: &mut Episode,
    seed: u32,
    action: &[f32],
    observation: Observation,
    spaces: &Spaces,
) {
    let events @ Events { ticks, reward, success, terminated, truncated } = observation.events;
    let tick = episode.steps.last().map_or(0, |last| last.tick + ticks);
    let is_discrete = matches!(spaces.actions, ActionSpace::Discrete(_));
    let is_success = success == Some(true);
    episode.steps.push(Step {
        episode: seed,
        step: episode.steps.len() as u32,
        tick,
        action: action.first().filter(|_| is_discrete).map(|index| *index as u32),
        reward,
        is_first: episode.steps.is_empty(),
        is_last: events.ends_episode() || tick >= spaces.limit,
        is_terminal: terminated || is_success && !truncated,
        is_success,
    });
    episode.is_judged |= success.is_some();
    episode.frames.push(observation.frame);
    episode.truth.extend(observation.truth);

    let extras = &mut episode.extras;
    if !is_discrete {
        extras.actions.push(if action.is_empty() {
            vec![0.0; spaces.actions.parts()]
        } else {
            action.to_vec()
        });
    }
    extras.vectors.extend((spaces.vector > 0).then_some(observation.vector));
    extras.info.extend((!spaces.info.is_empty()).then_some(observation.info));
}
