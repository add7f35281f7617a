//! `lsi sweep`: many runs as one graph, and their results side by side.

mod plot;
mod statistics;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::{SUMMARY, files, table};
use lsi_manifest::{Variant, expand};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::statistics::Estimate;
use crate::jobs::{self, Run};
use crate::output::columns;
use crate::{Context, runs};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub run: runs::Options,
    /// Jobs at once on this machine [default: as many as the cores and the memory allow]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Where the plot goes [default: beside the jobs' logs]
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// What the table takes from an evaluation's summary.
#[derive(Deserialize)]
struct Evaluation {
    episodes: usize,
    success_rate: f64,
    mean_steps: f64,
    step_limit: u32,
}

/// The runs that differ only in their seeds.
#[derive(Serialize)]
struct Group {
    settings: String,
    runs: usize,
    failed: usize,
    /// In evaluation.
    success_rate: Option<Estimate>,
    mean_steps: Option<Estimate>,
    /// The area under the learning curve: the mean over the rounds of training's success rate.
    area: Option<Estimate>,
    /// Each round's mean step, and its success rate.
    curve: Vec<(f64, Estimate)>,
}

pub fn sweep(context: &Context, options: &Options) -> Result<()> {
    let (variants, remote) =
        (expand(&options.run.planned.settings.settings)?, options.run.planned.remote.as_deref());
    let at_once = options.jobs.map(usize::from);
    let Some((runs, folder)) = jobs::run_all(context, &variants, remote, &options.run.dispatch, at_once)?
    else {
        return Ok(());
    };

    let mut members: Vec<(String, Vec<&Run>)> = Vec::new();
    for (settings, run) in variants.iter().map(without_seeds).zip(&runs) {
        match members.iter_mut().find(|(known, _)| *known == settings) {
            Some((_, runs)) => runs.push(run),
            None => members.push((settings, vec![run])),
        }
    }
    let groups = members
        .into_iter()
        .map(|(settings, runs)| Group::new(settings, &runs))
        .collect::<Result<Vec<_>>>()?;
    let plot = groups.iter().any(|group| group.success_rate.is_some() || group.area.is_some());
    let plot = plot.then(|| options.plot.clone().unwrap_or(folder.join("sweep.svg")));
    let drawn = plot.as_ref().map_or(Ok(()), |path| plot::draw(&groups, path));

    let listed = variants.iter().zip(&runs).map(
        |(variant, run)| json!({ "settings": variant.settings, "error": run.error, "stages": run.stages }),
    );
    context.print(&json!({ "runs": listed.collect::<Vec<_>>(), "groups": groups, "plot": plot }), || {
        let line = |(variant, run): (&Variant, &Run)| {
            let made = run
                .stages
                .last()
                .and_then(|target| Some(format!("{} {}", target.name, target.id.as_ref()?.short())));
            [
                variant.swept.join(" "),
                made.unwrap_or_else(|| {
                    format!(
                        "failed: {}",
                        run.error.iter().flat_map(|error| error.lines().take(1)).collect::<String>()
                    )
                }),
            ]
        };
        let header = ["", "runs", "success % [95%]", "steps", "area % [95%]"].map(str::to_owned);
        let table = columns([header].into_iter().chain(groups.iter().map(Group::row)));
        format!(
            "{}\n{table}\n{}",
            columns(variants.iter().zip(&runs).map(line)),
            plot.clone().unwrap_or_default().display()
        )
    })?;
    let failed = runs.iter().filter(|run| run.error.is_some()).count();
    ensure!(failed == 0, "{failed} of {} runs failed", runs.len());
    drawn
}

fn without_seeds(variant: &Variant) -> String {
    let is_seed =
        |word: &&String| word.split_once('=').is_some_and(|(key, _)| key.rsplit('.').next() == Some("seed"));
    let rest = variant.swept.iter().filter(|word| !is_seed(word)).cloned().collect::<Vec<_>>().join(" ");
    if rest.is_empty() { "all".to_owned() } else { rest }
}

impl Group {
    fn new(settings: String, runs: &[&Run]) -> Result<Self> {
        // Runs whose seeds change nothing are one run, and must not narrow the interval.
        let folders = |name: &str| {
            let stages = runs.iter().flat_map(|run| &run.stages).filter(|stage| stage.name == name);
            stages.filter_map(|stage| stage.path.clone()).collect::<std::collections::BTreeSet<_>>()
        };
        let evaluations: Vec<Evaluation> = folders("evaluate")
            .iter()
            .map(|folder| files::read_json(&folder.join(SUMMARY)))
            .collect::<Result<_>>()?;
        let episodes = evaluations.iter().map(|run| run.episodes).sum();
        let step_limit = evaluations.iter().map(|run| run.step_limit).max().unwrap_or_default();
        let success_rate = Estimate::of_rates(evaluations.iter().map(|run| run.success_rate))
            .map(|rate| rate.in_trials(episodes));
        let mut curves: Vec<Vec<Metric>> =
            folders("train-agent").iter().map(|folder| table::read(folder)).collect::<Result<_>>()?;
        curves.iter_mut().for_each(|metrics| metrics.retain(|metric| metric.name == "success_rate"));
        let point = |round: usize| {
            let rounds = curves.iter().map(|curve| &curve[round]);
            let step =
                Estimate::of(rounds.clone().map(|metric| metric.step.unwrap_or_default() as f64))?.mean;
            Some((step, Estimate::of_rates(rounds.map(|metric| metric.value))?))
        };
        Ok(Self {
            settings,
            runs: runs.len(),
            failed: runs.iter().filter(|run| run.error.is_some()).count(),
            success_rate,
            mean_steps: Estimate::up_to(step_limit.into(), evaluations.iter().map(|run| run.mean_steps)),
            area: Estimate::of_rates(
                curves
                    .iter()
                    .filter_map(|curve| Some(Estimate::of(curve.iter().map(|metric| metric.value))?.mean)),
            ),
            curve: (0..curves.iter().map(Vec::len).min().unwrap_or(0)).filter_map(point).collect(),
        })
    }

    fn row(&self) -> [String; 5] {
        let percent = |estimate: Option<Estimate>| match estimate {
            Some(Estimate { mean, ci95: Some([low, high]) }) => {
                format!("{:.1} [{:.1}, {:.1}]", 100.0 * mean, 100.0 * low, 100.0 * high)
            }
            Some(Estimate { mean, ci95: None }) => format!("{:.1}", 100.0 * mean),
            None => "-".to_owned(),
        };
        let runs = if self.failed == 0 {
            self.runs.to_string()
        } else {
            format!("{} of {}", self.runs - self.failed, self.runs)
        };
        let steps = self.mean_steps.map_or("-".to_owned(), |steps| format!("{:.0}", steps.mean));
        [self.settings.clone(), runs, percent(self.success_rate), steps, percent(self.area)]
    }
}
