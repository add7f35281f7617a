//! The figures of a set of episodes.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use lsi_artifacts::episodes::Step;
use lsi_artifacts::extras::Extras;
use lsi_artifacts::pairs::pair_sets;
use lsi_artifacts::spaces::{SPACES, Spaces};
use lsi_artifacts::{files, table};

/// In a round's pairs. It holds whether any of their steps said what success is.
pub(super) const IS_JUDGED: &str = "judged.json";
/// The entries of `info` that are scored as Crafter's are.
const ACHIEVEMENTS: &str = "achievements.";

#[derive(Default)]
pub(super) struct Play {
    pub steps: usize,
    pub ticks: usize,
    pub episodes: usize,
    pub successes: usize,
    pub is_judged: bool,
    rewards: f64,
    /// The episodes that ended with each.
    pub achievements: BTreeMap<String, usize>,
}

impl Play {
    /// From an artifact with pairs.
    pub fn read(pairs: &Path) -> Result<Self> {
        let mut play = Self::default();
        for set in pair_sets(pairs)? {
            let steps: Vec<Step> = table::read(&set)?;
            let Spaces { info: names, .. } = files::read_json(&set.join(SPACES))?;
            let info = Extras::read(&set, 0..steps.len())?.info;
            play.is_judged |= set.join(IS_JUDGED).exists() && files::read_json(&set.join(IS_JUDGED))?;
            play.steps += steps.len();
            play.rewards += steps.iter().map(|step| f64::from(step.reward)).sum::<f64>();
            for (row, last) in steps.iter().enumerate().filter(|(_, step)| step.is_last) {
                play.episodes += 1;
                play.ticks += last.tick as usize;
                play.successes += usize::from(last.is_success);
                for (name, count) in names.iter().zip(info.get(row).into_iter().flatten()) {
                    if let Some(name) = name.strip_prefix(ACHIEVEMENTS) {
                        *play.achievements.entry(name.to_owned()).or_default() += usize::from(*count > 0.0);
                    }
                }
            }
        }
        Ok(play)
    }

    pub fn mean_return(&self) -> f64 {
        self.rewards / self.episodes as f64
    }

    /// For a progress line.
    pub fn describe(&self) -> String {
        let Self { successes, episodes, .. } = self;
        match self.is_judged {
            true => format!("{successes} of {episodes} episodes succeeded, return {:.2}", self.mean_return()),
            false => format!("return {:.2} over {episodes} episodes", self.mean_return()),
        }
    }
}

/// Crafter's score, in percent: the geometric mean of the achievements' rates, each offset by 1%.
pub(super) fn score(achievements: &BTreeMap<String, usize>, episodes: usize) -> Option<f64> {
    let logs = achievements.values().map(|count| (100.0 * *count as f64 / episodes as f64).ln_1p());
    (!achievements.is_empty()).then(|| (logs.sum::<f64>() / achievements.len() as f64).exp_m1())
}
