//! An evaluation's figures.

use std::path::Path;

use anyhow::{Context, Result};
use lsi_artifacts::episodes::Outcome;
use lsi_artifacts::statistics::wilson;
use lsi_artifacts::{SUMMARY, files, table};
use lsi_train_agent::IntervalError;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Estimate;

/// The names of the policies in `episodes.parquet`.
pub(crate) const AGENT: &str = "agent";
pub(crate) const RANDOM: &str = "random";

/// One policy's figures over its episodes.
#[derive(Clone, Copy, Serialize)]
pub struct Figures {
    pub episodes: usize,
    pub successes: usize,
    pub crashed: usize,
    /// With Wilson's interval. Unset if nothing says what success is.
    pub success_rate: Option<Estimate>,
    /// A failure counts as the limit, and an episode that is not judged as its length.
    pub ticks: Estimate,
    /// The sum of an episode's rewards, as the environment paid them.
    pub episode_return: Estimate,
}

impl Figures {
    /// `None` if that policy played no episode.
    fn of(policy: &str, outcomes: &[Outcome], tick_limit: u32) -> Option<Self> {
        let own = || outcomes.iter().filter(|outcome| outcome.policy == policy);
        let episodes = own().count();
        let successes = own().filter(|outcome| outcome.success == Some(true)).count();
        let rate = successes as f64 / episodes as f64;
        let ticks = own().map(|outcome| {
            f64::from(if outcome.success == Some(false) { tick_limit } else { outcome.ticks })
        });
        let is_judged = own().any(|outcome| outcome.success.is_some());
        Some(Self {
            episodes,
            successes,
            crashed: own().filter(|outcome| outcome.crashed).count(),
            success_rate: is_judged.then(|| Estimate { mean: rate, ci95: Some(wilson(rate, episodes)) }),
            ticks: Estimate::up_to(tick_limit.into(), ticks)?,
            episode_return: Estimate::of(own().map(|outcome| outcome.reward.into()))?,
        })
    }
}

/// `summary.json`, whose steps are ticks.
pub(crate) fn summary(
    Results { agent, random, tick_limit }: Results,
    interval: Option<&IntervalError>,
) -> Value {
    let mut summary = json!({ "episodes": agent.episodes });
    for (prefix, figures) in [("", agent), ("random_", random)] {
        for (mean, interval, estimate) in [
            ("success_rate", "success_ci95", figures.success_rate),
            ("mean_steps", "mean_steps_ci95", Some(figures.ticks)),
            ("mean_return", "mean_return_ci95", Some(figures.episode_return)),
        ] {
            summary[format!("{prefix}{mean}")] = json!(estimate.map(|estimate| estimate.mean));
            summary[format!("{prefix}{interval}")] = json!(estimate.and_then(|estimate| estimate.ci95));
        }
        summary[format!("{prefix}crashed_episodes")] = json!(figures.crashed);
    }
    summary["step_limit"] = json!(tick_limit);
    summary["interval_error"] = json!(interval.map(|error| error.mean_absolute_error));
    summary
}

/// What an evaluation's folder says of its two policies.
#[derive(Clone, Copy, Serialize)]
pub struct Results {
    pub agent: Figures,
    pub random: Figures,
    pub tick_limit: u32,
}

impl Results {
    pub(crate) fn new(outcomes: &[Outcome], tick_limit: u32) -> Result<Self> {
        let of = |policy| Figures::of(policy, outcomes, tick_limit).context("an evaluation has no episodes");
        Ok(Self { agent: of(AGENT)?, random: of(RANDOM)?, tick_limit })
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let summary: Value = files::read_json(&folder.join(SUMMARY))?;
        Self::new(&table::read(folder)?, serde_json::from_value(summary["step_limit"].clone())?)
    }
}
