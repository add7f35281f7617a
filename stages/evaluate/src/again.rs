//! An evaluation's episodes, played again to be watched.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use lsi_artifacts::episodes::Episode;
use lsi_env::{Budget, Environment};
use lsi_train_unet::Mapper;
use tch::Device;

use crate::Params;

/// `numbers` count from 1. The episodes before them are played too, since they share the random numbers.
pub fn play_again(
    params: &Params,
    agent: &Path,
    mapper: Option<Mapper>,
    env: &Environment,
    device: Device,
    numbers: &[usize],
) -> Result<BTreeMap<usize, Episode>> {
    let count = params.episodes;
    ensure!(
        numbers.iter().all(|number| (1..=count).contains(number)),
        "the evaluation has episodes 1 to {count}\nhint: raise `evaluate.episodes`"
    );
    let mut policy = params.policy(agent, mapper, env, device)?;
    let mut chosen = BTreeMap::new();
    let has_all =
        |chosen: &BTreeMap<usize, Episode>| numbers.iter().all(|number| chosen.contains_key(number));
    let played = env.play(&mut policy, params.worlds(), Budget::Episodes(count), |index, episode| {
        chosen.extend(numbers.contains(&(index + 1)).then_some((index + 1, episode)));
        ensure!(!has_all(&chosen), "the rest need not be played");
        Ok(())
    });
    if !has_all(&chosen) {
        played?;
    }
    Ok(chosen)
}
