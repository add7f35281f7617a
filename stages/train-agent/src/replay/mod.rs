//! The newest episodes that fit a number of bytes, and batches drawn from them.

mod draw;

use std::collections::VecDeque;

use lsi_artifacts::landing::TargetRules;
use lsi_artifacts::pairs::{JumpPair, Pairs, Views};
use lsi_nn::tensors;
use lsi_vision::Frame;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tch::Tensor;

use self::draw::Start;
use crate::Params;
use crate::learn::{Batch, Jumps, Rows};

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
    reward: f32,
    intrinsic: f32,
    is_terminal: bool,
    is_jump: bool,
}

struct Step {
    row: Row,
    action: Option<u32>,
    /// The affordance score.
    score: f32,
    jump: Option<Box<Jump>>,
}

struct Jump {
    landing: Row,
    interval: Option<u32>,
    reward_between: f32,
}

impl Step {
    fn bytes(&self) -> usize {
        // The queue may have room for twice its steps, and the allocator keeps a header for each picture.
        2 * (size_of::<Self>() + 32)
            + if self.row.reward > 0.0 { 2 * size_of::<usize>() } else { 0 }
            + self.row.picture.len()
            + self.jump.as_ref().map_or(0, |jump| size_of::<Jump>() + jump.landing.picture.len())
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

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Rewards are scaled and the switches applied here, so that learning need not know of them.
    pub fn push(&mut self, pairs: &Pairs) {
        let Params { jumps, map, replay_mb, .. } = self.params;
        let rules = target_rules(&self.params);
        let row = |views: &Views, index: usize, reward: f32, intrinsic: f32, is_terminal: bool| Row {
            picture: interleave(&views.frames[index], &views.maps[index], map),
            reward,
            intrinsic,
            is_terminal,
            is_jump: false,
        };
        let mut jump_pairs = pairs.jumps.iter().enumerate().filter(|_| jumps).peekable();
        for (index, (real, evidence)) in pairs.steps.iter().zip(&pairs.evidence).enumerate() {
            let reward = rules.reward(real.reward);
            let intrinsic = rules.intrinsic(evidence.intrinsic);
            let mut step = Step {
                row: row(&pairs.views, index, reward, intrinsic, real.is_terminal),
                action: real.action,
                score: evidence.gaussian_score,
                jump: None,
            };
            if let Some((index, pair)) =
                jump_pairs.next_if(|(_, pair): &(_, &JumpPair)| pair.row as usize == index)
            {
                step.row.is_jump = pair.is_jump;
                let landing = rules.landing(pair, &pairs.steps, &pairs.evidence);
                let (views, index) = match landing.row {
                    Some(row) => (&pairs.views, row),
                    None => (&pairs.zoomed, index),
                };
                step.jump = Some(Box::new(Jump {
                    landing: row(views, index, landing.reward, landing.intrinsic, landing.is_terminal),
                    interval: landing.interval,
                    reward_between: landing.reward_between,
                }));
            }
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

    /// Without end, on the CPU. A sequence may carry on from one batch to the next.
    pub fn batches(&self, side: usize, seed: u64) -> impl Iterator<Item = Batch> {
        let (mut rng, mut starts) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
        std::iter::repeat_with(move || {
            let draw = |sequence| self.draw_start(sequence, starts.get(sequence).copied(), &mut rng);
            starts = (0..self.params.learning.batch).map(draw).collect();
            self.batch(&starts, side, &mut rng)
        })
    }

    fn batch(&self, starts: &[Start], side: usize, rng: &mut impl Rng) -> Batch {
        let learning = &self.params.learning;
        let places = (0..learning.length).flat_map(|time| starts.iter().map(move |start| (time, start)));
        let (steps, actions): (Vec<&Step>, Vec<i64>) = places
            .map(|(time, start)| {
                let index = (start.step + time) % self.steps();
                // The wrap from the newest step to the oldest starts afresh too.
                let (step, follows) = (&self.steps[index], (time > 0 || start.is_onward) && index > 0);
                (step, step.action.filter(|_| follows).map_or(-1, i64::from))
            })
            .unzip();

        let mut jumps: Vec<Option<(usize, &Jump)>> = (steps.iter().enumerate())
            .filter_map(|(row, step)| Some(Some((row, step.jump.as_deref()?))))
            .collect();
        jumps.shuffle(rng);
        jumps.resize(if self.params.jumps { learning.jump_pairs } else { 0 }, None);

        let padding = Row { picture: vec![0; 4 * side * side], ..Row::default() };
        let landings = jumps.iter().map(|jump| jump.map_or(&padding, |(_, jump)| &jump.landing));
        let rows: Vec<&Row> = steps.iter().map(|step| &step.row).chain(landings).collect();
        let floats = |values: Vec<f32>| Tensor::from_slice(&values);
        let of_rows = |field: fn(&Row) -> f32| floats(rows.iter().map(|row| field(row)).collect());
        let of_jumps = |field: fn(&Jump) -> f32| {
            floats(jumps.iter().map(|jump| jump.map_or(0.0, |(_, jump)| field(jump))).collect())
        };
        let pictures = rows.iter().map(|row| &row.picture[..]).collect::<Vec<_>>();
        Batch {
            sequences: learning.batch as i64,
            rows: Rows {
                pictures: tensors::from_bytes(&pictures).view([-1, side as i64, side as i64, 4]),
                reward_seen: of_rows(|row| row.reward),
                reward: of_rows(|row| row.reward),
                intrinsic: of_rows(|row| row.intrinsic),
                is_terminal: of_rows(|row| row.is_terminal.into()),
                is_jump: of_rows(|row| row.is_jump.into()),
                weights: floats(
                    steps
                        .iter()
                        .map(|_| 1.0)
                        .chain(jumps.iter().map(|jump| f32::from(jump.is_some())))
                        .collect(),
                ),
            },
            actions: Tensor::from_slice(&actions),
            jumps: self.params.jumps.then(|| Jumps {
                sources: Tensor::from_slice(
                    &jumps.iter().map(|jump| jump.map_or(0, |(row, _)| row as i64)).collect::<Vec<_>>(),
                ),
                is_measured: of_jumps(|jump| jump.interval.is_some().into()),
                interval: of_jumps(|jump| jump.interval.unwrap_or(0) as f32),
                reward_between: of_jumps(|jump| jump.reward_between),
            }),
        }
    }
}
