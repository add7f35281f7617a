//! Hands a batch to Slurm, which does all the scheduling.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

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
    pub memory_mb: u64,
    pub gpus: usize,
    pub minutes: u64,
    /// Further options for `sbatch`.
    pub options: Vec<String>,
}

/// The job id of each task.
pub struct Submitted(pub Vec<String>);

impl Submitted {
    /// If Slurm refuses one job, those before it are cancelled.
    pub fn new(batch: &Batch, launches: &[Launch], requests: &[Request]) -> Result<Self> {
        let mut jobs = Self(Vec::new());
        for ((task, launch), request) in batch.tasks.iter().zip(launches).zip(requests) {
            match jobs.submit(task, launch, request) {
                Ok(job) => jobs.0.push(job),
                Err(error) => {
                    call(Command::new("scancel").args(&jobs.0)).ok();
                    return Err(error.context(format!("cannot submit {}", launch.label)));
                }
            }
        }
        Ok(jobs)
    }

    fn submit(&self, task: &Task, launch: &Launch, request: &Request) -> Result<String> {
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
                format!("--mem={memory_mb}M"),
                format!("--time={minutes}"),
            ]);
        if *gpus > 0 {
            sbatch.arg(format!("--gres=gpu:{gpus}"));
        }
        if let Some(lanes) = task.shards.map(|shards| shards.min(MOST_LANES)) {
            sbatch.arg(format!("--array=0-{}", lanes - 1));
            script += &format!(" --lane=$SLURM_ARRAY_TASK_ID/{lanes}");
        }
        if !task.after.is_empty() {
            let jobs: Vec<&str> = task.after.iter().map(|earlier| self.0[*earlier].as_str()).collect();
            sbatch.arg(format!("--dependency=afterok:{}", jobs.join(":")));
        }
        let answer = call(sbatch.args(options).arg(format!("--wrap={script}")))?;
        Ok(answer.trim().split(';').next().unwrap_or_default().to_owned())
    }

    /// Until none of the jobs is queued or running.
    pub fn wait(&self) -> Result<()> {
        let progress = Progress::start("slurm", &format!("jobs {}", self.0.join(" ")), self.0.len(), "jobs");
        let (mut left, mut pause, mut failures) = (self.0.len(), Duration::from_secs(1), 0);
        while left > 0 {
            std::thread::sleep(pause);
            pause = pause.mul_f64(1.05).min(LONGEST_PAUSE);
            match call(Command::new("squeue").args(["--me", "--noheader", "--format=%F"])) {
                Ok(queue) => {
                    let queued: BTreeSet<&str> = queue.lines().collect();
                    let now = self.0.iter().filter(|job| queued.contains(job.as_str())).count();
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

fn call(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot start `{program}`; is this a Slurm login node?"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
