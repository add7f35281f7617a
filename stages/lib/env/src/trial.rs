//! A few steps, to see that an environment works.

use std::collections::BTreeMap;

use anyhow::Result;
use lsi_artifacts::spaces::ActionSpace;
use lsi_vision::Frame;

use crate::runner::random_action;
use crate::{Environment, Purpose, Worlds};

pub struct Trial {
    pub last_frame: Frame,
    /// What was taken as the `picture`, the `vector` and the `action`, and what was `left_out`.
    pub taken: BTreeMap<String, Vec<String>>,
    /// Whether any step said what success is.
    pub is_judged: bool,
    /// The entries of `env.info` that no step gave.
    pub absent_info: Vec<String>,
}

impl Environment {
    /// Resets one copy, and takes each action in turn, or random ones where they cannot be counted.
    pub fn try_out(&self, steps: usize) -> Result<Trial> {
        let spaces = self.spaces()?;
        let seeds = self.seeds(Worlds::new(Purpose::Collecting, 0, 0));
        let env = &mut self.copies(1)?[0];
        let mut observation = env.reset(seeds(0))?;
        let mut is_judged = false;
        let mut is_given = vec![false; spaces.info.len()];
        for step in 0..steps {
            let action = match spaces.actions {
                ActionSpace::Discrete(size) => vec![(step % size) as f32],
                ActionSpace::Compound { .. } => random_action(&spaces.actions, step as u64),
            };
            let next = env.step(&action, 1)?;
            if let Some(next) = &next {
                is_judged |= next.events.success.is_some();
                is_given
                    .iter_mut()
                    .zip(&next.info)
                    .for_each(|(is_given, entry)| *is_given |= !entry.is_nan());
            }
            observation = match next.filter(|next| !next.events.ends_episode()) {
                Some(next) => next,
                None => env.reset(seeds(step + 1))?,
            };
        }
        let absent = spaces.info.into_iter().zip(is_given).filter(|(_, is_given)| !is_given);
        Ok(Trial {
            last_frame: observation.frame,
            taken: env.taken(),
            is_judged,
            absent_info: absent.map(|(name, _)| name).collect(),
        })
    }
}
