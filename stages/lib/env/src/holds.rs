//! How many ticks a step takes.

use lsi_artifacts::spaces::{ActionSpace, Spaces};
use lsi_world::Action;

use crate::{Environment, Params};

pub(crate) struct Holds {
    /// For each action, or one for all.
    ticks: Vec<u32>,
    limit: u32,
}

impl Holds {
    /// For an action that starts at `tick`.
    pub fn ticks(&self, action: &[f32], tick: u32) -> u32 {
        let hold = if let [hold] = self.ticks[..] { hold } else { self.ticks[action[0] as usize] };
        hold.min(self.limit - tick)
    }

    /// With random actions.
    pub fn steps_to_limit(&self) -> usize {
        self.limit as usize * self.ticks.len() / self.ticks.iter().sum::<u32>() as usize
    }
}

impl Environment {
    pub(crate) fn holds(&self, spaces: &Spaces) -> Holds {
        let actions = if let ActionSpace::Discrete(size) = spaces.actions { size } else { 1 };
        Holds { ticks: (0..actions).map(|action| self.ticks_of(action)).collect(), limit: spaces.limit }
    }

    /// How long an action is held. `action` is its index, or anything where it has none.
    fn ticks_of(&self, action: usize) -> u32 {
        let Params { kind, repeat, repeat_all, moves, turn, .. } = &self.params;
        match Action::ALL.get(action) {
            _ if moves.is_none() && *repeat_all == Some(true) => *repeat,
            _ if moves.iter().flatten().any(|held| *held == action) => *repeat,
            Some(Action::TurnLeft | Action::TurnRight) if kind.is_minecraft() => *turn,
            _ => 1,
        }
    }
}
