//! Gymnasium environments, well and badly behaved. `tests/python/corridor.py` plays them all.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::Lab;

const MANIFEST: &str = "[env]\nkind = 'gymnasium'\nid = 'corridor:Corridor-v0'\nsize = [32, 32]\nparallel = 2\ntimeout = 3\nsuccess = 'paid_end'\n";
const COLLECT: [&str; 3] = ["corridor.toml", "stage=collect", "collect.steps=400"];

fn lab() -> Lab {
    let lab = Lab::empty();
    lab.write("corridor.toml", MANIFEST);
    lab
}

fn trouble(kind: &str) -> String {
    format!("env.options.trouble={kind}")
}

/// Of the processes that the environment noted, those that still live after a few seconds.
pub fn survivors(lab: &Lab) -> Vec<String> {
    let (noted, start) = (fs::read_to_string(lab.path("processes")).unwrap(), Instant::now());
    let is_alive =
        |pid: &&str| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z"));
    while noted.split_whitespace().any(|pid| is_alive(&pid)) && start.elapsed() < Duration::from_secs(20) {
        std::thread::sleep(Duration::from_millis(50));
    }
    noted.split_whitespace().filter(is_alive).map(str::to_owned).collect()
}

#[test]
fn all_stages_run_on_a_users_own_environment() {
    let lab = lab();
    let summary = lab.run(&["corridor.toml", "evaluate.episodes=20"]).summary("evaluate");
    assert_eq!(summary["step_limit"], 30);
    assert!(summary["random_success_rate"].as_f64().unwrap() > 0.0);
    assert_eq!(survivors(&lab), [""; 0]);
    assert_eq!(
        lab.status(&["corridor.toml", "env.version=2"]).field("collect", "reason"),
        r#"env.version: unset -> "2""#
    );
}

#[test]
fn a_failure_counts_as_the_limit_that_the_environment_keeps_to_itself() {
    let summary = lab().run(&["corridor.toml", "env.options.own_limit=4"]).summary("evaluate");
    assert_eq!((&summary["step_limit"], &summary["mean_steps"]), (&4.into(), &4.0.into()));
}

#[test]
fn a_child_that_prints_crashes_or_hangs_changes_no_byte_and_leaves_no_process() {
    let calm = lab().run(&COLLECT);
    for kind in ["print", "crash", "exception", "hang"] {
        let lab = lab();
        assert_eq!(
            lab.run(&[&COLLECT[..], &[&trouble(kind)]].concat()).id("collect"),
            calm.id("collect"),
            "{kind}"
        );
        assert!(lab.path("troubled").exists(), "{kind}");
        assert_eq!(survivors(&lab), [""; 0], "{kind}");
    }
}

#[test]
fn an_episode_that_cannot_be_replayed_is_replaced() {
    let lab = lab();
    let summary =
        lab.run(&[&COLLECT[..], &[&trouble("crash"), "env.options.noisy=true"]].concat()).summary("collect");
    assert_eq!(summary["steps"], 400);
}

#[test]
fn a_child_that_keeps_failing_stops_the_run_with_its_own_words() {
    let lab = lab();
    let message = lab.error(&[&["run", "smoke"], &COLLECT[..], &[&trouble("always")]].concat());
    assert!(
        message.contains("4 failures in a row") && message.contains("RuntimeError: the corridor caved in"),
        "{message}"
    );
    assert_eq!(survivors(&lab), [""; 0]);
}

#[test]
fn killing_lsi_stops_even_a_hung_child() {
    let lab = lab();
    let words = ["run", "smoke", "corridor.toml", "env.timeout=600", &trouble("hang")];
    let mut lsi = lab.command(&words).stderr(Stdio::null()).spawn().unwrap();
    while !lab.path("troubled").exists() {
        assert!(lsi.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    lsi.kill().unwrap();
    lsi.wait().unwrap();
    assert_eq!(survivors(&lab), [""; 0]);
}

#[test]
fn an_unusable_environment_is_named_before_any_stage_starts() {
    let lab = lab();
    for (setting, expected) in [
        ("env.id=Nowhere-v0", "Environment `Nowhere` doesn't exist"),
        ("env.python=python-nowhere", "cannot start `python-nowhere`"),
    ] {
        let message = lab.error(&["run", "smoke", "corridor.toml", setting]);
        assert!(message.contains(expected), "{setting}: {message}");
    }
    assert_eq!(lab.count("scorer"), 0);
}
