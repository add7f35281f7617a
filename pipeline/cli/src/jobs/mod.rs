//! Runs made by other processes: side by side on this machine, or on Slurm.

mod frozen;
mod resources;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Args, ValueEnum};
use lsi_engine::batch::{Batch, Launch, Submitted, Task, run_locally};
use lsi_engine::{Lane, Needs, Outcome, State, console};
use lsi_manifest::Variant;
use serde_json::json;

use self::frozen::Frozen;
pub use self::resources::Resources;
use self::resources::{device_for, request};
use crate::Context;
use crate::manifest::Manifest;
use crate::pipeline::{self, Pipeline};
use crate::runs::Planned;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Executor {
    Local,
    Slurm,
}

#[derive(Args)]
pub struct Dispatch {
    /// Where the work runs. Slurm needs a store that all its nodes share
    #[arg(long, value_enum, default_value = "local")]
    executor: Executor,
    /// With Slurm: print the job ids, and do not wait
    #[arg(long, requires = "executor")]
    detach: bool,
}

impl Dispatch {
    pub fn is_slurm(&self) -> bool {
        self.executor == Executor::Slurm
    }
}

/// What `lsi job` takes.
#[derive(Args)]
pub struct Job {
    node: String,
    #[command(flatten)]
    planned: Planned,
    #[arg(long)]
    lane: Option<Lane>,
    /// Stop when standard input closes
    #[arg(long)]
    attached: bool,
}

/// The tasks that a run waits for, and its stages as they stood before those.
type Added = (Vec<usize>, Vec<Outcome>);

/// How one run ended.
pub struct Run {
    pub stages: Vec<Outcome>,
    pub error: Option<String>,
}

pub fn job(context: &Context, options: &Job) -> Result<()> {
    if options.attached {
        console::stop_with_parent();
    }
    let manifest = Manifest::load(&options.planned.settings.settings)?;
    let graph = Pipeline::new(context, &manifest, options.planned.remote.as_deref(), false)?.graph;
    let (node, machine) =
        (graph.named(&options.node).context("there is no such node")?, || pipeline::machine(context));
    let start = Instant::now();
    match options.lane {
        Some(lane) => lsi_engine::run_lane(&graph, node, lane, &machine)?,
        None => drop(lsi_engine::run(&graph, node, &machine)?),
    }
    eprintln!("{}{}", Launch::SECONDS, start.elapsed().as_secs_f64());
    Ok(())
}

/// Makes every run that can be made, and returns them with the batch's folder. `None` if it only submitted them.
pub fn run_all(
    context: &Context,
    variants: &[Variant],
    remote: Option<&str>,
    dispatch: &Dispatch,
    at_once: Option<usize>,
) -> Result<Option<(Vec<Run>, PathBuf)>> {
    ensure!(dispatch.is_slurm() || !dispatch.detach, "--detach needs --executor slurm");
    let manifests =
        variants.iter().map(|variant| Manifest::load(&variant.settings)).collect::<Result<Vec<_>>>()?;
    let mut batch = Batch::default();
    let add = |(index, manifest): (usize, &Manifest)| {
        let Pipeline { graph, target, status } = Pipeline::new(context, manifest, remote, true)?;
        // A login node may have no environment to try.
        anyhow::Ok((batch.add(index, &graph, target, !dispatch.is_slurm())?, status.stages))
    };
    let planned: Vec<_> = manifests.iter().enumerate().map(add).collect();
    for (variant, plan) in variants.iter().zip(&planned) {
        if let (Err(error), [_, ..]) = (plan, &variant.swept[..]) {
            eprintln!("{} cannot start: {error:#}", variant.swept.join(" "));
        }
    }

    let frozen = Frozen::new(context, &manifests, !batch.tasks.is_empty())?;
    let (errors, launches) = if batch.tasks.is_empty() {
        (Vec::new(), Vec::new())
    } else if dispatch.is_slurm() {
        let request_of = |task: &Task| request(context, &manifests[task.run], &task.node);
        let requests = batch.tasks.iter().map(request_of).collect::<Result<Vec<_>>>()?;
        let placed = requests.iter().map(|request| (request.cpus, device_for(context, request)));
        let launches = frozen.launches(context, &batch, variants, remote, placed);
        let jobs = Submitted::new(&batch, &launches, &requests)?;
        if dispatch.detach {
            context.print(&json!({ "jobs": jobs.0, "logs": frozen.folder }), || jobs.0.join(" "))?;
            return Ok(None);
        }
        jobs.wait()?;
        (launches.iter().map(Launch::error).collect(), launches)
    } else {
        let (slots, threads) = share_machine(context, &batch, variants.len(), at_once)?;
        let placed = std::iter::repeat((threads, context.device));
        let launches = frozen.launches(context, &batch, variants, remote, placed);
        (run_locally(&batch, &launches, slots)?, launches)
    };
    frozen.remove_binary();
    let times: Vec<f64> = launches.iter().map(Launch::seconds).collect();

    let conclude = |(manifest, planned): (&Manifest, Result<Added>)| {
        let (tasks, before) = planned?;
        let seconds = |node: &str| {
            tasks.iter().filter(|task| batch.tasks[**task].node == node).map(|task| times[*task]).sum()
        };
        let stages = outcomes(context, manifest, remote, &before, seconds)?;
        let Some(Outcome { name, .. }) = stages.iter().find(|stage| stage.state == State::Pending) else {
            return Ok(stages);
        };
        bail!(tasks.iter().find_map(|task| errors[*task].clone()).unwrap_or(format!(
            "the job for {name} was cancelled, or ran out of time or memory (see {})\nhint: the same command carries on",
            frozen.folder.display()
        )))
    };
    let run = |result: Result<Vec<Outcome>>| match result {
        Ok(stages) => Run { stages, error: None },
        Err(error) => Run { stages: Vec::new(), error: Some(format!("{error:#}")) },
    };
    Ok(Some((manifests.iter().zip(planned).map(conclude).map(run).collect(), frozen.folder.clone())))
}

/// A run's stages as they stand now, given how they stood `before` the jobs.
fn outcomes(
    context: &Context,
    manifest: &Manifest,
    remote: Option<&str>,
    before: &[Outcome],
    seconds: impl Fn(&str) -> f64,
) -> Result<Vec<Outcome>> {
    let mut stages = Pipeline::new(context, manifest, remote, false)?.status.stages;
    if stages.last().is_some_and(|target| target.state == State::Cached && target.path.is_none()) {
        stages = pipeline::run(context, manifest, remote)?;
    }
    let before: BTreeMap<&str, &Outcome> = before.iter().map(|stage| (stage.name.as_str(), stage)).collect();
    for stage in stages.iter_mut().filter(|stage| stage.state == State::Cached) {
        if let Some(Outcome { state: State::Pending, reason, .. }) = before.get(stage.name.as_str()) {
            (stage.state, stage.reason, stage.seconds) = (State::Ran, reason.clone(), seconds(&stage.name));
        }
    }
    Ok(stages)
}

/// How many jobs run at once, and the threads of each. Separate runs use cores better than one run's threads do.
fn share_machine(
    context: &Context,
    batch: &Batch,
    runs: usize,
    at_once: Option<usize>,
) -> Result<(usize, usize)> {
    let hungriest =
        batch.tasks.iter().map(|task| task.needs).max_by_key(|needs| needs.memory + needs.device_memory);
    let needs = Needs {
        disk: batch.tasks.iter().filter(|task| task.shards.is_none()).map(|task| task.needs.disk).sum(),
        ..hungriest.unwrap_or_default()
    };
    crate::resources::check(context, needs)?;
    let by_device =
        if context.device.get()?.is_cuda() { 1 } else { crate::cores() / context.threads.unwrap_or(1) };
    let slots =
        at_once.unwrap_or(by_device.min(runs).min(crate::resources::most_at_once(context, needs))).max(1);
    Ok((slots, context.threads.unwrap_or((crate::cores() / slots).max(1))))
}
