use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::table;
use lsi_evaluate::{Estimate, Results};
use serde::Serialize;

use crate::measure::Measure;

/// One run's artifacts, as far as it made them.
pub struct Member {
    pub agent: Option<PathBuf>,
    pub evaluation: Option<PathBuf>,
    pub has_failed: bool,
}

/// The runs that differ only in their seeds.
#[derive(Serialize)]
pub struct Group {
    pub settings: String,
    pub runs: usize,
    pub failed: usize,
    /// In evaluation, over all the runs.
    pub episodes: usize,
    pub successes: usize,
    pub random_successes: usize,
    pub crashed_episodes: usize,
    pub success_rate: Option<Estimate>,
    /// In ticks.
    pub mean_steps: Option<Estimate>,
    pub mean_return: Option<Estimate>,
    pub random_mean_return: Option<f64>,
    /// The area under the learning curve: the mean over the rounds of training's success rate.
    pub area: Option<Estimate>,
    /// Each round's mean step, and its success rate.
    pub curve: Vec<(f64, Estimate)>,
    /// The same for the return.
    pub return_curve: Vec<(f64, Estimate)>,
    #[serde(skip)]
    pub(super) evaluations: BTreeSet<PathBuf>,
}

impl Group {
    pub fn new(settings: String, members: &[Member]) -> Result<Self> {
        // Runs whose seeds change nothing are one run, and must not narrow the interval.
        let evaluations: BTreeSet<PathBuf> =
            members.iter().filter_map(|run| run.evaluation.clone()).collect();
        let agents: BTreeSet<&PathBuf> = members.iter().filter_map(|run| run.agent.as_ref()).collect();
        let results = evaluations.iter().map(|folder| Results::read(folder)).collect::<Result<Vec<_>>>()?;
        let metrics =
            agents.iter().map(|folder| table::read(folder)).collect::<Result<Vec<Vec<Metric>>>>()?;
        let curves = |measure: Measure| Vec::from_iter(metrics.iter().map(|metrics| measure.rounds(metrics)));
        let successes = curves(Measure::Success);

        let figures = || results.iter().map(|run| run.agent);
        let episodes = figures().map(|run| run.episodes).sum();
        let tick_limit = results.iter().map(|run| run.tick_limit).max().unwrap_or_default();
        let areas =
            successes.iter().filter_map(|curve| Estimate::of(curve.iter().map(|metric| metric.value)));
        Ok(Self {
            settings,
            runs: members.len(),
            failed: members.iter().filter(|run| run.has_failed).count(),
            episodes,
            successes: figures().map(|run| run.successes).sum(),
            random_successes: results.iter().map(|run| run.random.successes).sum(),
            crashed_episodes: figures().map(|run| run.crashed).sum(),
            // A run in which success was never mentioned had none.
            success_rate: Estimate::of_rates(
                figures().map(|run| run.success_rate.map_or(0.0, |rate| rate.mean)),
            )
            .filter(|_| figures().any(|run| run.success_rate.is_some()))
            .map(|rate| rate.in_trials(episodes)),
            mean_steps: Estimate::up_to(tick_limit.into(), figures().map(|run| run.ticks.mean)),
            mean_return: Estimate::of(figures().map(|run| run.episode_return.mean)),
            random_mean_return: Estimate::of(results.iter().map(|run| run.random.episode_return.mean))
                .map(|random| random.mean),
            area: Estimate::of_rates(areas.map(|area| area.mean)),
            curve: mean_curve(&successes, |rates| Estimate::of_rates(rates.into_iter())),
            return_curve: mean_curve(&curves(Measure::Return), |returns| Estimate::of(returns.into_iter())),
            evaluations,
        })
    }

    /// Its learning curve and its evaluation, in the measure's unit.
    pub(super) fn shown(&self, measure: Measure) -> (Vec<(f64, Estimate)>, Option<Estimate>) {
        let (curve, evaluation) = match measure {
            Measure::Success => (&self.curve, self.success_rate),
            Measure::Return => (&self.return_curve, self.mean_return),
        };
        let curve = curve.iter().map(|(step, value)| (*step, measure.shown(*value))).collect();
        (curve, evaluation.map(|value| measure.shown(value)))
    }
}

/// Success, if any of them has one.
pub(super) fn measure_of<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Measure {
    Measure::of(groups.into_iter().any(|group| group.success_rate.is_some() || group.area.is_some()))
}

/// Over the rounds that every run has.
fn mean_curve(curves: &[Vec<&Metric>], estimate: fn(Vec<f64>) -> Option<Estimate>) -> Vec<(f64, Estimate)> {
    let point = |round: usize| {
        let of_runs = || curves.iter().map(|curve| curve[round]);
        let step = Estimate::of(of_runs().map(|metric| metric.step.unwrap_or_default() as f64))?.mean;
        Some((step, estimate(of_runs().map(|metric| metric.value).collect())?))
    };
    (0..curves.iter().map(Vec::len).min().unwrap_or(0)).filter_map(point).collect()
}
