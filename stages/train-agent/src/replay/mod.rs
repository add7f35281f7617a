//! The newest episodes that fit a number of bytes, and batches drawn from them.

mod batches;
mod draw;

use std::collections::VecDeque;

use lsi_artifacts::landing::TargetRules;
use lsi_artifacts::pairs::{Pairs, Views};
use lsi_artifacts::spaces::Action;
use lsi_vision::Frame;

use crate::Params;

/// A picture as the agent sees it: for each pixel the map, and then its colour.
pub(crate) fn interleave(frame: &Frame, map: &[u8], sees_map: bool) -> Vec<u8> {
    let pixels = frame.pixels.as_chunks::<3>().0.iter().zip(map);
    pixels
        .map(|([r, g, b], map)| [if sees_map { *map } else { 0 }, *r, *g, *b])
        .collect::<Vec<_>>()
        .into_flattened()
}

pub(crate) fn target_rules(params: &Params) -> TargetRules {
    TargetRules {
        real_landings: params.real_landings,
        pays_intrinsic: params.intrinsic,
        reward_scale: params.model.reward_scale,
        gamma: params.learning.gamma,
    }
}

/// A state with what the heads must predict of it.
#[derive(Default)]
struct Row {
    picture: Vec<u8>,
    vector: Vec<f32>,
    reward: f32,
    intrinsic: f32,
    is_terminal: bool,
    is_jump: bool,
}

struct Step {
    row: Row,
    /// Unset at a reset.
    action: Option<Action>,
    /// The affordance score.
    score: f32,
    jump: Option<Box<Jump>>,
}

struct Jump {
    landing: Row,
    interval: Option<u32>,
    reward_between: f32,
}

impl Row {
    fn bytes(&self) -> usize {
        self.picture.len() + size_of_val(&self.vector[..])
    }
}

impl Step {
    fn bytes(&self) -> usize {
        // The queue may have room for twice its steps, and the allocator keeps a header for each picture.
        2 * (size_of::<Self>() + 32)
            + if self.row.reward > 0.0 { 2 * size_of::<usize>() } else { 0 }
            + self.action.as_ref().map_or(0, |action| size_of_val(&action[..]))
            + self.row.bytes()
            + self.jump.as_ref().map_or(0, |jump| size_of::<Jump>() + jump.landing.bytes())
    }
}

/// Episodes lie end to end, and a sequence may run from one into the next.
pub struct Replay {
    params: Params,
    steps: VecDeque<Step>,
    bytes: usize,
    /// How many steps have left.
    dropped: usize,
    /// The steps with a positive reward, counted from the first that was ever here.
    rewarded: VecDeque<usize>,
}

impl Replay {
    pub fn new(params: &Params) -> Self {
        Self {
            params: params.clone(),
            steps: VecDeque::new(),
            bytes: 0,
            dropped: 0,
            rewarded: VecDeque::new(),
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(&self.params);
    }

    /// The reward that lies farthest from zero, as the agent is paid it.
    pub fn largest_reward(&self) -> f32 {
        self.steps.iter().map(|step| step.row.reward.abs()).fold(0.0, f32::max)
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Rewards are scaled and the switches applied here, so that learning need not know of them.
    pub fn push(&mut self, pairs: &Pairs) {
        let Params { jumps, map, replay_mb, .. } = self.params;
        let rules = target_rules(&self.params);
        let picture = |views: &Views, index: usize| interleave(&views.frames[index], &views.maps[index], map);
        let mut jump_pairs = pairs.jumps.iter().enumerate().filter(|_| jumps).peekable();
        for (index, (real, evidence)) in pairs.steps.iter().zip(&pairs.evidence).enumerate() {
            let jump_pair = jump_pairs.next_if(|(_, pair)| pair.row as usize == index);
            let row = Row {
                picture: picture(&pairs.views, index),
                vector: pairs.extras.vector(index),
                reward: rules.reward(real.reward),
                intrinsic: rules.intrinsic(evidence.intrinsic),
                is_terminal: real.is_terminal,
                is_jump: jump_pair.is_some_and(|(_, pair)| pair.is_jump),
            };
            let jump = jump_pair.map(|(zoomed, pair)| {
                let landing = rules.landing(pair, &pairs.steps, &pairs.evidence);
                let row = Row {
                    picture: match landing.row {
                        Some(row) => picture(&pairs.views, row),
                        None => picture(&pairs.zoomed, zoomed),
                    },
                    // A zoom changes only the picture.
                    vector: pairs.extras.vector(landing.row.unwrap_or(index)),
                    reward: landing.reward,
                    intrinsic: landing.intrinsic,
                    is_terminal: landing.is_terminal,
                    is_jump: false,
                };
                Box::new(Jump {
                    landing: row,
                    interval: landing.interval,
                    reward_between: landing.reward_between,
                })
            });
            let step =
                Step { row, action: pairs.extras.action(real, index), score: evidence.gaussian_score, jump };
            self.rewarded.extend((step.row.reward > 0.0).then_some(self.dropped + self.steps.len()));
            self.bytes += step.bytes();
            self.steps.push_back(step);
            while self.bytes > replay_mb * 1_000_000 {
                self.bytes -= self.steps.pop_front().map_or(0, |oldest| oldest.bytes());
                self.rewarded.pop_front_if(|step| *step == self.dropped);
                self.dropped += 1;
            }
        }
    }
}
