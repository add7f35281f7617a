//! From the replay's steps to tensors.

use lsi_nn::tensors;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tch::Tensor;

use super::draw::Start;
use super::{Jump, Replay, Row, Step};
use crate::learn::{Batch, Jumps, Rows};
use crate::model::AgentConfig;

/// A jump with the row that it starts from. `None` is padding.
type Slot<'a> = Option<(usize, &'a Jump)>;

impl Replay {
    /// Without end, on the CPU. A sequence may carry on from one batch to the next.
    pub fn batches(&self, config: &AgentConfig, seed: u64) -> impl Iterator<Item = Batch> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut starts = Vec::new();
        std::iter::repeat_with(move || {
            let draw = |sequence| self.draw_start(sequence, starts.get(sequence).copied(), &mut rng);
            starts = (0..self.params.learning.batch).map(draw).collect();
            self.batch(&starts, config, &mut rng)
        })
    }

    fn batch(&self, starts: &[Start], config: &AgentConfig, rng: &mut impl Rng) -> Batch {
        let learning = &self.params.learning;
        let no_action = vec![0.0; config.actions.parts()];
        let mut steps: Vec<&Step> = Vec::new();
        let mut actions: Vec<&[f32]> = Vec::new();
        let mut is_first = Vec::new();
        for time in 0..learning.length {
            for start in starts {
                let index = (start.step + time) % self.steps();
                // The wrap from the newest step to the oldest starts afresh too.
                let follows = (time > 0 || start.is_onward) && index > 0;
                let action = self.steps[index].action.as_ref().filter(|_| follows);
                steps.push(&self.steps[index]);
                actions.push(action.unwrap_or(&no_action));
                is_first.push(action.is_none());
            }
        }

        let jumps = steps.iter().enumerate().filter_map(|(row, step)| Some((row, step.jump.as_deref()?)));
        let mut slots: Vec<Slot> = jumps.map(Some).collect();
        slots.shuffle(rng);
        slots.resize(if self.params.jumps { learning.jump_pairs } else { 0 }, None);

        Batch {
            sequences: learning.batch as i64,
            rows: self.rows(&steps, &slots, config),
            actions: tensors::from_rows(&actions, no_action.len()),
            is_first: Tensor::from_slice(&is_first),
            jumps: self.params.jumps.then(|| targets_of_jumps(&slots)),
        }
    }

    /// The steps, and then the landings.
    fn rows(&self, steps: &[&Step], slots: &[Slot], config: &AgentConfig) -> Rows {
        let side = config.side;
        let padding =
            Row { picture: vec![0; 4 * side * side], vector: vec![0.0; config.vector], ..Row::default() };
        let landings = slots.iter().map(|slot| slot.map_or(&padding, |(_, jump)| &jump.landing));
        let rows: Vec<&Row> = steps.iter().map(|step| &step.row).chain(landings).collect();
        let column = |field: fn(&Row) -> f32| floats(rows.iter().map(|row| field(row)));
        let pictures: Vec<&[u8]> = rows.iter().map(|row| &row.picture[..]).collect();
        let vectors: Vec<&[f32]> = rows.iter().map(|row| &row.vector[..]).collect();
        let is_real = steps.iter().map(|_| true).chain(slots.iter().map(Option::is_some));
        Rows {
            pictures: tensors::from_bytes(&pictures).view([-1, side as i64, side as i64, 4]),
            vectors: tensors::from_rows(&vectors, config.vector),
            reward_seen: column(|row| row.reward),
            reward: column(|row| row.reward),
            intrinsic: self.params.intrinsic.then(|| column(|row| row.intrinsic)),
            is_terminal: column(|row| row.is_terminal.into()),
            is_jump: self.params.jumps.then(|| column(|row| row.is_jump.into())),
            weights: floats(is_real.map(f32::from)),
        }
    }
}

fn targets_of_jumps(slots: &[Slot]) -> Jumps {
    let column =
        |field: fn(&Jump) -> f32| floats(slots.iter().map(|slot| slot.map_or(0.0, |(_, jump)| field(jump))));
    let sources: Vec<i64> = slots.iter().map(|slot| slot.map_or(0, |(row, _)| row as i64)).collect();
    Jumps {
        sources: Tensor::from_slice(&sources),
        is_measured: column(|jump| jump.interval.is_some().into()),
        interval: column(|jump| jump.interval.unwrap_or(0) as f32),
        reward_between: column(|jump| jump.reward_between),
    }
}

fn floats(values: impl Iterator<Item = f32>) -> Tensor {
    Tensor::from_slice(&values.collect::<Vec<_>>())
}
