//! Runs made by other processes: side by side on this machine, or on Slurm.

mod frozen;
mod resources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use lsi_engine::batch::{Batch, Launch, Submitted, Task, run_locally};
use lsi_engine::{Lane, Needs, Outcome, State};
use lsi_manifest::Variant;

use self::frozen::Frozen;
use self::resources::{check_gpu_jobs, device_for, request};
use crate::planner::Pipeline;
use crate::{Manifest, Planner, Session, capacity};

#[derive(Clone, Copy)]
pub enum Executor {
    /// With no number, as many jobs at once as the cores and the memory allow.
    Local { at_once: Option<usize> },
    /// To `detach` is to submit the jobs and not wait for them.
    Slurm { detach: bool },
}

pub enum Dispatched {
    Submitted { jobs: Vec<String>, logs: PathBuf },
    Ended { runs: Vec<Run>, logs: PathBuf },
}

/// How one run ended.
pub struct Run {
    /// Without what is particular to this machine.
    pub manifest: String,
    pub stages: Vec<Outcome>,
    pub error: Option<String>,
}

/// One run's place in a batch.
struct Added {
    /// Those that it waits for.
    tasks: Vec<usize>,
    /// As they stood before the jobs.
    stages: Vec<Outcome>,
}

/// How one task ended.
struct Ending {
    node: String,
    seconds: f64,
    error: Option<String>,
}

/// What a job does: makes one named node, or one lane's share of its shards.
pub fn run_job(planner: &Planner, manifest: &Manifest, node: &str, lane: Option<Lane>) -> Result<()> {
    let graph = planner.plan(manifest, false)?.graph;
    let node = graph.named(node).context("there is no such node")?;
    planner.session.announce_device()?;
    let machine = || planner.session.machine();
    let start = Instant::now();
    match lane {
        Some(lane) => lsi_engine::run_lane(&graph, node, lane, &machine)?,
        None => drop(lsi_engine::run(&graph, node, &machine)?),
    }
    eprintln!("{}{}", Launch::SECONDS, start.elapsed().as_secs_f64());
    Ok(())
}

/// Makes every run that can be made.
pub fn run_all(
    session: &Session,
    variants: &[Variant],
    remote: Option<&str>,
    executor: Executor,
) -> Result<Dispatched> {
    let manifests = load(session, variants)?;
    let planner = Planner::new(session, remote)?;
    let mut batch = Batch::default();
    let mut added = Vec::new();
    for (index, (manifest, variant)) in manifests.iter().zip(variants).enumerate() {
        let result = planner.plan_with_downloads(manifest).and_then(|Pipeline { graph, target, status }| {
            // A login node may have no environment to try.
            let tasks = batch.add(index, &graph, target, matches!(executor, Executor::Local { .. }))?;
            Ok(Added { tasks, stages: status.stages })
        });
        if let (Err(error), [_, ..]) = (&result, &variant.swept[..]) {
            eprintln!("{} cannot start: {error:#}", variant.swept.join(" "));
        }
        added.push(result);
    }

    let frozen = Frozen::new(session, &manifests, !batch.tasks.is_empty())?;
    let (launches, errors) = match executor {
        _ if batch.tasks.is_empty() => (Vec::new(), Vec::new()),
        Executor::Slurm { detach } => {
            let request_of = |task: &Task| request(session, &manifests[task.run], &task.node);
            let requests = batch.tasks.iter().map(request_of).collect::<Result<Vec<_>>>()?;
            check_gpu_jobs(session, &requests)?;
            let placed = requests.iter().map(|request| (request.cpus, device_for(session, request)));
            let launches = frozen.launches(session, &batch, variants, remote, placed);
            let jobs = Submitted::new(&batch, &launches, &requests)?;
            if detach {
                return Ok(Dispatched::Submitted { jobs: jobs.ids(), logs: frozen.folder });
            }
            jobs.wait()?;
            let errors = launches.iter().map(Launch::error).collect();
            (launches, errors)
        }
        Executor::Local { at_once } => {
            let (slots, threads) = share_machine(session, &batch, variants.len(), at_once)?;
            let placed = std::iter::repeat((threads, session.device));
            let launches = frozen.launches(session, &batch, variants, remote, placed);
            let errors = run_locally(&batch, &launches, slots)?;
            (launches, errors)
        }
    };
    frozen.remove_binary();

    let ending = |((task, launch), error): ((Task, Launch), _)| Ending {
        node: task.node,
        seconds: launch.seconds(),
        error,
    };
    let endings: Vec<Ending> = batch.tasks.into_iter().zip(launches).zip(errors).map(ending).collect();
    // The jobs may have found an environment that this machine cannot import.
    let planner = Planner::new(session, remote)?;
    let run = |(manifest, added): (&Manifest, Result<Added>)| match added
        .and_then(|added| conclude(&planner, manifest, &added, &endings, &frozen))
    {
        Ok(stages) => Run { manifest: manifest.shareable(), stages, error: None },
        Err(error) => {
            Run { manifest: manifest.shareable(), stages: Vec::new(), error: Some(format!("{error:#}")) }
        }
    };
    let runs = manifests.iter().zip(added).map(run).collect();
    Ok(Dispatched::Ended { runs, logs: frozen.folder })
}

fn load(session: &Session, variants: &[Variant]) -> Result<Vec<Manifest>> {
    let manifests = variants.iter().map(|variant| Manifest::load(&session.store, &variant.settings));
    let manifests = manifests.collect::<Result<Vec<_>>>()?;
    let differences = manifests.iter().flat_map(|manifest| &manifest.differences);
    for note in differences.map(ToString::to_string).collect::<BTreeSet<_>>() {
        eprintln!("note: {note}");
    }
    Ok(manifests)
}

/// A run's stages as they stand after the jobs, or why one of them is missing.
fn conclude(
    planner: &Planner,
    manifest: &Manifest,
    added: &Added,
    endings: &[Ending],
    frozen: &Frozen,
) -> Result<Vec<Outcome>> {
    let own_endings = || added.tasks.iter().map(|task| &endings[*task]);
    let mut stages = planner.status(manifest)?.stages;
    if let Some(Outcome { name, .. }) = stages.iter().find(|stage| stage.state == State::Pending) {
        let error = own_endings().find_map(|ending| ending.error.clone()).unwrap_or(format!(
            "the job for {name} was cancelled, or ran out of time or memory (see {})\nhint: the same command carries on",
            frozen.folder.display()
        ));
        return Err(anyhow!(error));
    }
    // It is on the remote, and has yet to be pulled.
    if stages.last().is_some_and(|target| target.path.is_none()) {
        stages = planner.run(manifest)?;
    }
    let before: BTreeMap<&str, &Outcome> =
        added.stages.iter().map(|stage| (stage.name.as_str(), stage)).collect();
    for stage in &mut stages {
        if let Some(Outcome { state: State::Pending, reason, .. }) = before.get(stage.name.as_str()) {
            stage.state = State::Ran;
            stage.reason = reason.clone();
            stage.seconds =
                own_endings().filter(|ending| ending.node == stage.name).map(|ending| ending.seconds).sum();
        }
    }
    Ok(stages)
}

/// How many jobs run at once, and the threads of each. Separate runs use cores better than one run's threads do.
fn share_machine(
    session: &Session,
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
    capacity::check(session, needs)?;
    let by_device =
        if session.device.get()?.is_cuda() { 1 } else { Session::cores() / session.threads.unwrap_or(1) };
    let slots = at_once.unwrap_or(by_device.min(runs).min(capacity::most_at_once(session, needs))).max(1);
    Ok((slots, session.threads.unwrap_or((Session::cores() / slots).max(1))))
}
