//! Keeps the environment's rewards within the two-hot bins, which would clamp them.

use std::path::Path;

use anyhow::{Result, ensure};
use lsi_artifacts::episodes::Step;
use lsi_artifacts::pairs::pair_sets;
use lsi_artifacts::table;

use crate::{ModelParams, Params};

/// Bins that are widened reach this many times the largest return, as the agent will do better than chance.
const HEADROOM: f64 = 10.0;

/// `bin_limit`, or a larger one if a return in these pairs lies beyond it.
pub(crate) fn limit_for(pairs: &Path, params: &Params) -> Result<f64> {
    let mut largest = 0f64;
    for set in pair_sets(pairs)? {
        let mut later = 0.0;
        for step in table::read::<Step>(&set)?.iter().rev() {
            let reward = f64::from(params.model.reward_scale * step.reward);
            later = reward + if step.is_last { 0.0 } else { params.learning.gamma * later };
            largest = largest.max(later.abs()).max(reward.abs());
        }
    }
    let limit = params.model.bin_limit;
    Ok(if largest.ln_1p() > limit { (HEADROOM * largest).ln_1p().ceil() } else { limit })
}

/// `reward` is scaled, and not negative.
pub(crate) fn check_reward(reward: f32, model: &ModelParams) -> Result<()> {
    let needed = f64::from(reward).ln_1p();
    ensure!(
        needed <= model.bin_limit,
        "the environment paid {}, and the agent's bins reach {:.1}\nhint: set `train-agent.model.bin_limit` to {} or more",
        reward / model.reward_scale,
        model.bin_limit.exp_m1() / f64::from(model.reward_scale),
        (needed + HEADROOM.ln()).ceil()
    );
    Ok(())
}
