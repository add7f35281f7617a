//! What the agent expects of its jumps, beside what came of the same moments in play.

use std::cell::RefCell;

use lsi_artifacts::pairs::Pairs;
use lsi_nn::tensors;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tch::{Kind, Tensor};

use crate::Params;
use crate::inspect::spaced;
use crate::model::{Agent, Latent, Sampling};
use crate::policy::Sight;
use crate::replay::interleave;

/// This runs in every round, so it takes few.
const MOST_PAIRS: usize = 32;

/// Means over evenly spaced flagged pairs, in the rewards that the agent is paid. Those of a jump's
/// reward and its landing count only the pairs that were reached.
pub fn calibrate(agent: &Agent, pairs: &Pairs, params: &Params, seed: u64) -> Vec<(&'static str, f64)> {
    let flagged: Vec<usize> = (0..pairs.jumps.len()).filter(|pair| pairs.jumps[*pair].is_jump).collect();
    let Some(chosen) = spaced(&flagged, MOST_PAIRS) else { return Vec::new() };
    let (rng, gamma) = (RefCell::new(ChaCha8Rng::seed_from_u64(seed)), params.learning.gamma);
    let (_no_grad, sampling, dynamics) = (tch::no_grad_guard(), Sampling::By(&rng), &agent.world.dynamics);

    let (starts, intervals): (Vec<usize>, Vec<usize>) = (chosen.iter().map(|pair| &pairs.jumps[*pair]))
        .map(|pair| (pair.row as usize, pair.interval.unwrap_or(0) as usize))
        .unzip();
    let ends: Vec<usize> = starts.iter().zip(&intervals).map(|(start, interval)| start + interval).collect();
    let crop = |pair: &usize| Sight {
        picture: interleave(&pairs.zoomed.frames[*pair], &pairs.zoomed.maps[*pair], agent.config.sees_map),
        reward: 0.0,
        action: Some(dynamics.jump_action as u32),
    };
    let before = agent.observe_until(pairs, &starts, sampling);
    let imagined = dynamics.jump(&before, sampling);
    let zoomed = agent.observe(&before, &before, &chosen.iter().map(crop).collect::<Vec<_>>(), sampling);
    let reached = agent.observe_until(pairs, &ends, sampling);

    let value = |state: &Latent| agent.value(&state.features());
    let (interval, between) =
        agent.measure_jumps(&Tensor::cat(&[before.features(), imagined.features()], 1), gamma);
    let discount = Tensor::pow_scalar(gamma, &interval);
    let reward = between + &discount * agent.reward(&imagined.features()) / gamma;
    let returns = real_returns(pairs, params);
    let real = |figure: &dyn Fn(usize) -> f64| {
        Tensor::from_slice(&(0..chosen.len()).map(figure).collect::<Vec<_>>()).to_kind(Kind::Float)
    };
    let real_reward =
        |pair: usize| returns[starts[pair]] - gamma.powi(intervals[pair] as i32) * returns[ends[pair]];

    let of_all = [
        ("jump_return", &reward + discount * value(&imagined)),
        ("jump_return_critic", value(&before)),
        ("jump_return_real", real(&|pair| returns[starts[pair]])),
    ];
    let of_reached = [
        ("jump_reward", reward),
        ("jump_reward_real", real(&real_reward)),
        ("landing_value", value(&imagined)),
        ("landing_value_zoomed", value(&zoomed)),
        ("landing_value_reached", value(&reached)),
        ("landing_value_real", real(&|pair| returns[ends[pair]])),
    ];
    let mean = |(name, values): (&'static str, Tensor), least_interval: usize| {
        let counted = tensors::to_vec(&values).into_iter().zip(&intervals);
        let counted: Vec<f32> =
            counted.filter_map(|(value, interval)| (*interval >= least_interval).then_some(value)).collect();
        (!counted.is_empty()).then(|| (name, f64::from(counted.iter().sum::<f32>()) / counted.len() as f64))
    };
    let of_all = of_all.into_iter().filter_map(|figure| mean(figure, 0));
    of_all.chain(of_reached.into_iter().filter_map(|figure| mean(figure, 1))).collect()
}

/// The discounted rewards after each step, until its episode ended or was cut off.
fn real_returns(pairs: &Pairs, params: &Params) -> Vec<f64> {
    let mut returns = vec![0.0; pairs.steps.len()];
    for row in (1..pairs.steps.len()).rev().filter(|row| !pairs.steps[*row].is_first) {
        let intrinsic = if params.intrinsic { pairs.evidence[row].intrinsic } else { 0.0 };
        let paid = params.model.reward_scale * pairs.steps[row].reward + intrinsic;
        returns[row - 1] = f64::from(paid) + params.learning.gamma * returns[row];
    }
    returns
}
