//! What the agent expects of its jumps, beside what came of the same moments in play.

use std::cell::RefCell;

use lsi_artifacts::landing::real_landing;
use lsi_artifacts::pairs::{Decision, Pairs};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use tch::{Kind, Tensor};

use crate::Params;
use crate::inspect::spaced;
use crate::model::{Agent, Latent, Sampling};
use crate::percept::Percept;
use crate::replay::{interleave, target_rules};

/// This runs in every round, so it takes few.
const MOST_PAIRS: usize = 32;

/// Means over evenly spaced flagged pairs, in the rewards that the agent is paid.
pub fn calibrate(agent: &Agent, pairs: &Pairs, params: &Params, seed: u64) -> Vec<(&'static str, f64)> {
    let rng = RefCell::new(ChaCha8Rng::seed_from_u64(seed));
    let gamma = params.learning.gamma;
    let flagged = pairs.jumps.iter().enumerate().filter(|(_, pair)| pair.is_jump);
    let flagged = flagged
        .filter_map(|(index, pair)| Some([index, pair.row as usize, real_landing(pair, &pairs.steps)?]));
    let Some(chosen) = spaced(&flagged.collect::<Vec<_>>(), MOST_PAIRS) else { return Vec::new() };
    let [indices, starts, ends] =
        [0, 1, 2].map(|field| Vec::from_iter(chosen.iter().map(|pair| pair[field])));

    let _no_grad = tch::no_grad_guard();
    let sampling = Sampling::By(&rng);
    let dynamics = &agent.world.dynamics;
    let crop = |pair: &usize| Percept {
        picture: interleave(&pairs.zoomed.frames[*pair], &pairs.zoomed.maps[*pair], agent.config.sees_map),
        vector: pairs.extras.vector(pairs.jumps[*pair].row as usize),
        reward: 0.0,
        action: None,
    };
    let before = agent.observe_until(pairs, &starts, sampling);
    let imagined = dynamics.jump(&before, sampling);
    let crops: Vec<Percept> = indices.iter().map(crop).collect();
    let zoomed = agent.posterior(&before, &dynamics.encode_jumps(crops.len() as i64), &crops, sampling);
    let played = agent.observe_until(pairs, &ends, sampling);

    let value = |state: &Latent| agent.value(&state.features());
    let (interval, between) =
        agent.measure_jumps(&Tensor::cat(&[before.features(), imagined.features()], 1), gamma);
    let discount = Tensor::pow_scalar(gamma, &interval);
    let reward = between + &discount * agent.reward(&imagined.features(), params.intrinsic) / gamma;
    let landing_value = value(&imagined);
    let fires = |state: &Latent| agent.world.jump.logit(&state.features()).gt(0.0).to_kind(Kind::Float);
    let mut expected = vec![
        ("jump_return", &reward + discount * &landing_value),
        ("jump_return_critic", value(&before)),
        ("jump_reward", reward),
        ("landing_value", landing_value),
        ("landing_value_zoomed", value(&zoomed)),
        ("landing_value_played", value(&played)),
        ("jump_head_flagged", fires(&before)),
    ];
    let unflagged = (0..pairs.steps.len()).filter(|row| pairs.evidence[*row].decision != Decision::Jump);
    expected.extend(
        spaced(&unflagged.collect::<Vec<_>>(), MOST_PAIRS)
            .map(|rows| ("jump_head_unflagged", fires(&agent.observe_until(pairs, &rows, sampling)))),
    );

    let returns = real_returns(pairs, params);
    let mean = |figure: &dyn Fn(usize, usize) -> f64| {
        chosen.iter().map(|[_, start, end]| figure(*start, *end)).sum::<f64>() / chosen.len() as f64
    };
    let real = [
        ("jump_return_real", mean(&|start, _| returns[start])),
        (
            "jump_reward_real",
            mean(&|start, end| returns[start] - gamma.powi((end - start) as i32) * returns[end]),
        ),
        ("landing_value_real", mean(&|_, end| returns[end])),
    ];
    let means = expected.iter().map(|(name, values)| (*name, values.mean(Kind::Float).double_value(&[])));
    means.chain(real).collect()
}

/// The discounted rewards after each step, until its episode ended or was cut off.
fn real_returns(pairs: &Pairs, params: &Params) -> Vec<f64> {
    let rules = target_rules(params);
    let mut returns = vec![0.0; pairs.steps.len()];
    for row in (1..pairs.steps.len()).rev().filter(|row| !pairs.steps[*row].is_first) {
        let paid = rules.reward(pairs.steps[row].reward) + rules.intrinsic(pairs.evidence[row].intrinsic);
        returns[row - 1] = f64::from(paid) + params.learning.gamma * returns[row];
    }
    returns
}
