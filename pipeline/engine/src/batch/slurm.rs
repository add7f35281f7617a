//! Hands a batch to Slurm, which does all the scheduling.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::{Batch, Launch, Task};
use crate::Progress;

/// Slurm's own limit on an array is 1,001 by default, and each job has its start-up to pay for.
const MOST_LANES: usize = 100;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A controller may be away for a while. At the longest pause, this is a quarter of an hour.
const MOST_FAILED_POLLS: usize = 30;

/// What a job asks of the cluster.
pub struct Request {
    pub cpus: usize,
    /// With 0, the site's own rule counts.
    pub memory_mb: u64,
    pub gpus: usize,
    pub minutes: u64,
    /// Further options for `sbatch`.
    pub options: Vec<String>,
}

/// The job of each task.
pub struct Submitted(Vec<Queued>);

struct Queued {
    id: String,
    /// Set if the options sent it to a cluster by name.
    cluster: Option<String>,
}

impl Submitted {
    /// If Slurm refuses one job, those before it are cancelled.
    pub fn new(batch: &Batch, launches: &[Launch], requests: &[Request]) -> Result<Self> {
        let mut jobs = Self(Vec::new());
        for ((task, launch), request) in batch.tasks.iter().zip(launches).zip(requests) {
            match jobs.submit(task, launch, request) {
                Ok(job) => jobs.0.push(job),
                Err(error) => {
                    for (cluster, ids) in jobs.by_cluster() {
                        call(on_cluster("scancel", cluster).args(ids)).ok();
                    }
                    return Err(error.context(format!("cannot submit {}", launch.label)));
                }
            }
        }
        Ok(jobs)
    }

    pub fn ids(&self) -> Vec<String> {
        self.0.iter().map(|job| job.id.clone()).collect()
    }

    fn by_cluster(&self) -> BTreeMap<Option<&str>, Vec<&str>> {
        let mut clusters = BTreeMap::<_, Vec<_>>::new();
        for job in &self.0 {
            clusters.entry(job.cluster.as_deref()).or_default().push(job.id.as_str());
        }
        clusters
    }

    fn submit(&self, task: &Task, launch: &Launch, request: &Request) -> Result<Queued> {
        let Request { cpus, memory_mb, gpus, minutes, options } = request;
        let mut script = format!("exec {}", shlex::try_join(launch.words.iter().map(String::as_str))?);
        let mut sbatch = Command::new("sbatch");
        sbatch
            .args([
                "--parsable",
                "--requeue",
                "--open-mode=append",
                "--kill-on-invalid-dep=yes",
                "--ntasks=1",
            ])
            .args([
                format!("--job-name=lsi-{}", task.node),
                format!("--output={}", launch.log.display().to_string().replace('%', "%%")),
                format!("--cpus-per-task={cpus}"),
                format!("--time={minutes}"),
            ]);
        // Slurm refuses `--mem` beside `--mem-per-cpu` or `--mem-per-gpu`.
        let asks_for_memory =
            *memory_mb > 0 && !options.iter().any(|option| option.starts_with("--mem-per-"));
        if asks_for_memory {
            sbatch.arg(format!("--mem={memory_mb}M"));
        }
        if *gpus > 0 {
            sbatch.arg(format!("--gres=gpu:{gpus}"));
        }
        if let Some(lanes) = task.shards.map(|shards| shards.min(MOST_LANES)) {
            sbatch.arg(format!("--array=0-{}", lanes - 1));
            script += &format!(" --lane=$SLURM_ARRAY_TASK_ID/{lanes}");
        }
        if !task.after.is_empty() {
            let jobs: Vec<&str> = task.after.iter().map(|earlier| self.0[*earlier].id.as_str()).collect();
            sbatch.arg(format!("--dependency=afterok:{}", jobs.join(":")));
        }
        let answer = call(sbatch.args(options).arg(format!("--wrap={script}"))).map_err(|refusal| {
            match asks_for_memory && refusal.to_string().to_lowercase().contains("mem") {
                true => anyhow!("{refusal}\nhint: with `memory_mb=0` in `resources`, no job asks for memory"),
                false => refusal,
            }
        })?;
        let mut parts = answer.trim().split(';').map(str::to_owned);
        Ok(Queued { id: parts.next().unwrap_or_default(), cluster: parts.next() })
    }

    /// How many are queued or running.
    fn count_unfinished(&self) -> Result<usize> {
        let mut count = 0;
        for (cluster, ids) in self.by_cluster() {
            // Without `--all`, the jobs of a hidden partition would look finished.
            let queue =
                call(on_cluster("squeue", cluster).args(["--me", "--all", "--noheader", "--format=%F"]))?;
            let queued: BTreeSet<&str> = queue.lines().collect();
            count += ids.iter().filter(|id| queued.contains(*id)).count();
        }
        Ok(count)
    }

    /// Until none of the jobs is queued or running.
    pub fn wait(&self) -> Result<()> {
        let progress =
            Progress::start("slurm", &format!("jobs {}", self.ids().join(" ")), self.0.len(), "jobs");
        let (mut left, mut pause, mut failures) = (self.0.len(), Duration::from_secs(1), 0);
        while left > 0 {
            std::thread::sleep(pause);
            pause = pause.mul_f64(1.05).min(LONGEST_PAUSE);
            match self.count_unfinished() {
                Ok(now) => {
                    progress.advance(left.saturating_sub(now));
                    (left, failures) = (now, 0);
                }
                Err(_) if failures < MOST_FAILED_POLLS => failures += 1,
                Err(error) => return Err(error.context("cannot follow the jobs, which go on")),
            }
        }
        Ok(())
    }
}

fn on_cluster(program: &str, cluster: Option<&str>) -> Command {
    let mut command = Command::new(program);
    command.args(cluster.map(|cluster| format!("--clusters={cluster}")));
    // Filters that the user has set for their own listings would hide jobs too.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
        command.env_remove(name);
    }
    command
}

fn call(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot start `{program}`; is this a Slurm login node?"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
