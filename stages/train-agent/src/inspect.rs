//! What a trained world model believes about jumps, and what it imagines.

use lsi_artifacts::pairs::Pairs;
use lsi_nn::tensors;
use lsi_vision::{Frame, Plane, Size};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::learn::{Imagination, Rollouts};
use crate::model::{Agent, Latent, Sampling};
use crate::percept::Percept;

/// Real steps that the model sees before it is asked anything.
const CONTEXT: usize = 8;
const MOST_PAIRS: usize = 256;
const DREAM_STATES: usize = 10;

/// The interval head against real intervals, in steps.
#[derive(Debug, Serialize, Deserialize)]
pub struct IntervalError {
    pub pairs: usize,
    pub mean_interval: f64,
    pub mean_prediction: f64,
    pub mean_absolute_error: f64,
    /// That of always guessing the mean.
    pub baseline_error: f64,
}

/// One decoded state of an imagined rollout.
pub struct ImaginedState {
    pub frame: Frame,
    pub map: Plane,
    /// The predicted interval, if a jump led here.
    pub jumped: Option<f32>,
}

impl Agent {
    /// On evenly spaced pairs that closed, with the far side imagined as it is in training.
    pub fn interval_error(&self, pairs: &Pairs) -> Option<IntervalError> {
        let closed: Vec<(usize, f64)> =
            pairs.jumps.iter().filter_map(|pair| Some((pair.row as usize, pair.interval?.into()))).collect();
        let (rows, real): (Vec<usize>, Vec<f64>) = spaced(&closed, MOST_PAIRS)?.into_iter().unzip();
        let before = self.observe_until(pairs, &rows, Sampling::Random);
        let after = self.world.dynamics.jump(&before, Sampling::Random);
        let predicted = tensors::to_vec(
            &self
                .interval_bins
                .mean(&self.world.interval.forward(&Tensor::cat(&[before.features(), after.features()], 1))),
        );
        let mean = |value: &dyn Fn(usize) -> f64| (0..rows.len()).map(value).sum::<f64>() / rows.len() as f64;
        let mean_interval = mean(&|pair| real[pair]);
        Some(IntervalError {
            pairs: rows.len(),
            mean_interval,
            mean_prediction: mean(&|pair| predicted[pair].into()),
            mean_absolute_error: mean(&|pair| (f64::from(predicted[pair]) - real[pair]).abs()),
            baseline_error: mean(&|pair| (mean_interval - real[pair]).abs()),
        })
    }

    /// Imagines from evenly spaced real steps, and decodes the first rollout that steps and then jumps.
    pub fn dream(&self, pairs: &Pairs, may_jump: bool) -> Option<Vec<ImaginedState>> {
        let rows = spaced(
            &(0..pairs.steps.len()).filter(|row| !pairs.steps[*row].is_last).collect::<Vec<_>>(),
            MOST_PAIRS,
        )?;
        let starts = self.observe_until(pairs, &rows, Sampling::Random);
        let rollouts = self.roll_out(starts, DREAM_STATES, may_jump);
        let shown = (rollouts.jumped.slice(0, 2, 6, 1).amax(0, false)
            - rollouts.jumped.slice(0, 0, 2, 1).amax(0, false))
        .argmax(0, false)
        .int64_value(&[]);
        Some(self.decode(&rollouts, shown))
    }

    /// The `steps` states that follow one, with a jump wherever the jump head fires.
    pub fn imagine(&self, start: &Latent, steps: usize, may_jump: bool) -> Vec<ImaginedState> {
        let rollouts = self.roll_out(start.map(Tensor::shallow_clone), steps + 1, may_jump);
        self.decode(&rollouts, 0).split_off(1)
    }

    fn roll_out(&self, starts: Latent, horizon: usize, may_jump: bool) -> Rollouts {
        let ones = Tensor::ones([starts.deter.size()[0]], (Kind::Float, self.device()));
        let imagination = Imagination {
            agent: self,
            horizon,
            jump_chance: may_jump.then_some(1.0),
            pays_intrinsic: false,
            restarts: 0,
            gamma: 0.5,
        };
        imagination.run(starts, &ones.zeros_like(), &ones)
    }

    /// The states of the rollout that is `shown`.
    fn decode(&self, rollouts: &Rollouts, shown: i64) -> Vec<ImaginedState> {
        let pictures =
            (self.world.decoder.forward(&rollouts.features.select(1, shown)) + 0.5).clamp(0.0, 1.0);
        let (size, colours) =
            (Size::square(self.config.side), tensors::to_vec(&(pictures.narrow(3, 1, 3) * 255.0)));
        let jumps = tensors::to_vec(&(&rollouts.jumped * &rollouts.interval).select(1, shown));
        let decode = |(time, map): (usize, Plane)| ImaginedState {
            frame: Frame {
                size,
                pixels: colours[time * 3 * size.area()..][..3 * size.area()]
                    .iter()
                    .map(|value| *value as u8)
                    .collect(),
            },
            map,
            jumped: time.checked_sub(1).map(|before| jumps[before]).filter(|interval| *interval > 0.0),
        };
        tensors::to_planes(&pictures.select(3, 0)).into_iter().enumerate().map(decode).collect()
    }

    /// The posterior at each of `rows`, after the steps just before it.
    pub(crate) fn observe_until(&self, pairs: &Pairs, rows: &[usize], sampling: Sampling) -> Latent {
        let initial = self.world.dynamics.initial().map(|row| row.expand([rows.len() as i64, -1], false));
        (0..CONTEXT).rev().fold(initial.map(Tensor::shallow_clone), |state, back| {
            let seen = rows.iter().map(|row| row - back.min(pairs.steps[*row].step as usize));
            let mut percepts: Vec<_> =
                seen.map(|row| Percept::stored(pairs, row, self.config.sees_map)).collect();
            if back + 1 == CONTEXT {
                percepts.iter_mut().for_each(|percept| percept.action = None);
            }
            self.observe(&state, &initial, &percepts, sampling)
        })
    }
}

/// At most `most` of `items`, evenly spaced. `None` if there are none.
pub(crate) fn spaced<T: Copy>(items: &[T], most: usize) -> Option<Vec<T>> {
    (!items.is_empty()).then(|| items.iter().copied().step_by(items.len().div_ceil(most)).collect())
}
