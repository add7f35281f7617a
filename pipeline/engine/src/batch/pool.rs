//! Works through a batch with a few processes on this machine.

use std::collections::BTreeSet;
use std::fs::File;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::channel;

use anyhow::{Context, Result};

use super::{Batch, Lane, Launch};
use crate::Progress;

/// Runs up to `slots` processes at once, and returns the error of each task that failed. What follows
/// a failed task never starts, and all else goes on.
pub fn run_locally(batch: &Batch, launches: &[Launch], slots: usize) -> Result<Vec<Option<String>>> {
    let lanes_of = |task: usize| match batch.tasks[task].shards.map(|shards| shards.min(slots)) {
        Some(count) => (0..count).map(|index| (task, Some(Lane { index, count }))).collect(),
        None => vec![(task, None)],
    };
    let mut waiting: Vec<(usize, Option<Lane>)> = (0..launches.len()).flat_map(lanes_of).collect();
    let mut lanes_left: Vec<usize> = (0..launches.len()).map(|task| lanes_of(task).len()).collect();
    let (mut errors, mut done, mut running) = (vec![None; launches.len()], BTreeSet::new(), 0);
    let progress = Progress::start(
        "jobs",
        &format!("{}, up to {slots} at once", launches.len()),
        launches.len(),
        "jobs",
    );
    let (ended, endings) = channel();
    loop {
        while let Some(next) =
            waiting.iter().position(|(task, _)| running < slots && batch.tasks[*task].after.is_subset(&done))
        {
            let ((task, lane), ended) = (waiting.remove(next), ended.clone());
            let mut child = start(&launches[task], lane)?;
            progress.note(launches[task].label.clone());
            running += 1;
            std::thread::spawn(move || {
                // The job stops when this pipe closes, which `wait` would do.
                let _pipe = child.stdin.take();
                ended.send((task, child.wait()))
            });
        }
        if running == 0 {
            return Ok(errors);
        }
        let (task, status): (usize, std::io::Result<ExitStatus>) = endings.recv()?;
        let (status, launch) = (status?, &launches[task]);
        (running, lanes_left[task]) = (running - 1, lanes_left[task] - 1);
        if !status.success() {
            let error = errors[task]
                .insert(launch.error().unwrap_or(format!("{} ended with {status}", launch.label)));
            progress.say(&format!("{}: {error}", launch.label));
        } else if lanes_left[task] == 0 && errors[task].is_none() {
            done.insert(task);
            progress.say(&format!("{} is done", launch.label));
            progress.advance(1);
        }
    }
}

fn start(launch: &Launch, lane: Option<Lane>) -> Result<std::process::Child> {
    let log = File::options().create(true).append(true).open(&launch.log)?;
    let mut command = Command::new(&launch.words[0]);
    command
        .args(&launch.words[1..])
        .arg("--attached")
        .args(lane.map(|lane| format!("--lane={}/{}", lane.index, lane.count)));
    (command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn())
        .with_context(|| format!("cannot start {}", launch.label))
}
