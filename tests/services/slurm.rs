//! These run inside `just slurm`, on its one node.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Lab, Stages, files_under, succeeded};
use crate::wait_until;

const SLURM: [&str; 3] = ["--executor=slurm", "resources.default.memory_mb=1000", "tiny.toml"];

/// Never with a cluster of the user's own.
fn slurm(words: &[&str]) -> String {
    assert!(std::env::var_os("LSI_TEST_CLUSTER").is_some(), "run this with `just test-services`");
    succeeded(Command::new(words[0]).args(&words[1..]).output().unwrap())
}

fn lab() -> Lab {
    slurm(&["sinfo"]);
    Lab::tiny()
}

#[test]
fn a_sweep_on_slurm_gives_the_ids_of_local_runs_from_frozen_copies() {
    let (lab, alone) = (lab(), Lab::tiny());
    let words =
        [&["sweep", "train-agent.seed=0..1", "resources.train-agent={memory_mb=1234,minutes=7}"], &SLURM[..]]
            .concat();
    let submitted = lab.json(&[&words[..], &["--detach"]].concat());
    let jobs: Vec<&str> =
        submitted["jobs"].as_array().unwrap().iter().map(|job| job.as_str().unwrap()).collect();
    let manifest = fs::read(lab.path("tiny.toml")).unwrap();
    lab.write("tiny.toml", "broken while the jobs wait");

    let queue =
        || slurm(&["squeue", "--noheader", "--format=%j %K %m %l %E", &format!("--jobs={}", jobs.join(","))]);
    let queued = queue();
    assert_eq!(
        queued.lines().filter(|line| line.starts_with("lsi-train-agent N/A 1234M 7:00 afterok:")).count(),
        2,
        "{queued}"
    );
    assert!(queued.contains("lsi-fuse 0-1 1000M"), "{queued}");
    wait_until(|| queue().is_empty());

    lab.write("tiny.toml", manifest);
    for (run, seed) in
        lab.json(&words)["runs"].as_array().unwrap().iter().zip(["train-agent.seed=0", "train-agent.seed=1"])
    {
        let run = Stages(run["stages"].as_array().unwrap().clone());
        assert_eq!((run.not_cached().as_str(), run.ids()), ("", alone.run(&["tiny.toml", seed]).ids()));
    }
}

#[test]
fn a_job_that_is_requeued_and_then_cancelled_resumes_from_its_last_round() {
    let (lab, long) = (lab(), ["tiny.toml", "train-agent.steps=400", "train-agent.steps_per_update=1"]);
    lab.run(&["tiny.toml", "stage=relabel"]);
    let words =
        [&["run", "--json", "resources.train-agent.sbatch=['--job-name=long']"], &SLURM[..], &long[1..]]
            .concat();
    let waiting = lab.command(&words).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let rounds = || lab.count("train-agent.round");
    wait_until(|| rounds() >= 2);
    let job = slurm(&["squeue", "--noheader", "--name=long", "--format=%i"]).trim().to_owned();

    // This is what pre-emption does.
    slurm(&["scontrol", "requeue", &job]);
    wait_until(|| slurm(&["squeue", "--noheader", "--name=long", "--format=%T"]).contains("PENDING"));
    let before = rounds();
    // Slurm would wait two minutes. Started in the second that it was stopped, the job would be killed for a
    // revoked credential.
    slurm(&["scontrol", "update", &format!("JobId={job}"), "StartTime=now+2"]);
    wait_until(|| rounds() > before);
    slurm(&["scancel", &job]);
    let message = String::from_utf8(waiting.wait_with_output().unwrap().stderr).unwrap();
    assert!(message.contains("the job for train-agent was cancelled"), "{message}");
    let log = files_under(&lab.path("data/jobs"))
        .into_iter()
        .find(|file| file.ends_with("0-train-agent.log"))
        .unwrap();
    assert!(fs::read_to_string(log).unwrap().contains(&format!("({before} of 20 rounds and ")));

    let finished: Value = serde_json::from_str(&lab.text(&words)).unwrap();
    let finished = Stages(finished["stages"].as_array().unwrap().clone());
    assert!(finished.field("train-agent", "reason").contains("of 20 rounds"));
    assert_eq!(finished.ids(), Lab::tiny().run(&long).ids());
}

#[test]
fn a_failed_or_refused_job_is_named() {
    let lab = lab();
    lab.run(&["tiny.toml", "stage=relabel"]);
    assert!(
        lab.error(&[&["run", "train-agent.learning.model_rate=1e30"], &SLURM[..]].concat())
            .contains("is not finite")
    );
    let refusal =
        lab.error(&[&["run", "resources.evaluate.sbatch=['--partition=none']"], &SLURM[..]].concat());
    assert!(refusal.contains("cannot submit evaluate") && refusal.contains("partition"), "{refusal}");
}
