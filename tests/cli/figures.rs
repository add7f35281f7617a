//! What a run reports of an outside environment. `tests/python/odd_envs.py` has them.

use std::fs;

use lsi_artifacts::episodes::{Outcome, Step};
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::pair_sets;
use lsi_artifacts::table;
use serde_json::{Value, json};

use crate::support::{Lab, Stages};

fn metric(run: &Stages, name: &str) -> Vec<Metric> {
    let mut metrics = table::read::<Metric>(run.folder("train-agent")).unwrap();
    metrics.retain(|metric| metric.name == name);
    metrics
}

fn steps_by_round(run: &Stages) -> Vec<Vec<Step>> {
    pair_sets(run.folder("train-agent")).unwrap().iter().map(|set| table::read(set).unwrap()).collect()
}

#[test]
fn an_evaluation_episode_that_crashes_is_a_failure_and_is_not_replaced() {
    let lab = Lab::odd();
    let [sound, crashing] = ["Lost", "CrashesWhenLost"]
        .map(|name| lab.run_odd(name, &["env.success=paid_end", "evaluate.episodes=8"]));
    let figures = |run: &Stages| {
        ["success_rate", "crashed_episodes", "random_crashed_episodes"]
            .map(|name| run.summary("evaluate")[name].clone())
    };
    assert_eq!(figures(&sound), [json!(0.5), json!(0), json!(0)]);
    assert_eq!(figures(&crashing), [json!(0.5), json!(4), json!(4)]);
    let worlds = |run: &Stages| {
        Vec::from_iter(
            table::read::<Outcome>(run.folder("evaluate")).unwrap().iter().map(|outcome| outcome.episode),
        )
    };
    assert_eq!(worlds(&crashing), worlds(&sound));
    assert!(
        fs::read_to_string(crashing.folder("evaluate").join("report.html"))
            .unwrap()
            .contains("Crashed<td>4 of 8")
    );
}

#[test]
fn a_reward_that_is_no_number_is_named() {
    let output = Lab::odd()
        .command(&["run", "odd.toml", "env.id=odd_envs:SometimesNan-v0", "stage=collect"])
        .output()
        .unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("the environment gave a reward of NaN"));
}

#[test]
fn without_a_rule_there_is_no_success_and_the_return_is_reported() {
    let lab = Lab::odd();
    let run = lab.run_odd("DiesPaid", &[]);
    let summary = run.summary("evaluate");
    assert_eq!([&summary["success_rate"], &summary["random_success_rate"]], [&Value::Null; 2]);
    // It pays 1 a step.
    assert_eq!(summary["mean_return"], summary["mean_steps"]);
    assert!(summary["random_mean_return"].as_f64() > Some(3.0) && summary["mean_return_ci95"].is_array());
    assert!(metric(&run, "success_rate").is_empty());

    for (round, steps) in metric(&run, "mean_return").iter().zip(&steps_by_round(&run)[1..]) {
        let episodes = steps.iter().filter(|step| step.is_first).count();
        assert_eq!(round.value, (steps.len() - episodes) as f64 / episodes as f64);
    }
    let report = fs::read_to_string(run.folder("evaluate").join("report.html")).unwrap();
    assert!(report.contains("Return over training") && !report.contains("<th>Success"));

    let sweep = lab.json(&["sweep", "odd.toml", "env.id=odd_envs:DiesPaid-v0", "train-agent.seed=0..1"]);
    let group = &sweep["groups"][0];
    assert_eq!((&group["success_rate"], group["return_curve"].as_array().unwrap().len()), (&Value::Null, 2));
    assert!(
        fs::read_to_string(lab.path(sweep["plot"].as_str().unwrap())).unwrap().contains("Return in training")
    );
}

#[test]
fn success_is_what_the_manifest_declares_or_info_says() {
    let lab = Lab::odd();
    let rate = |name, settings: &[&str]| {
        lab.run_odd(name, settings).summary("evaluate")["random_success_rate"].as_f64().unwrap()
    };
    let arrivals = rate("Walk", &["env.success=paid_end"]);
    assert!((0.5..1.0).contains(&arrivals));
    assert_eq!(rate("Costs", &["env.success=end"]), arrivals);
    assert_eq!(rate("SaysOnlySuccess", &[]), arrivals);
    assert!((rate("DiesPaid", &["env.success=time_out"]) - (1.0 - arrivals)).abs() < 1e-9);
}

#[test]
fn a_time_out_is_not_terminal() {
    let steps: Vec<Step> =
        table::read(Lab::odd().run_odd("TimesOut", &["stage=collect"]).folder("collect")).unwrap();
    assert!(steps.iter().all(|step| step.is_last == (step.step == 5) && !step.is_terminal));
}

#[test]
fn the_gymnasium_manifest_cuts_no_episode_and_heeds_its_repeat() {
    let lab = Lab::empty();
    for (repeat, last) in [("env.repeat=1", 1500), ("env.repeat=4", 375)] {
        let run = lab.stages(&[
            "run",
            "gymnasium",
            "env.id=odd_envs:Long-v0",
            "stage=collect",
            "collect.shard=1600",
            "collect.steps=1600",
            repeat,
        ]);
        let steps: Vec<Step> = table::read(run.folder("collect")).unwrap();
        let end = steps.iter().find(|step| step.is_last).unwrap();
        assert_eq!((end.step, end.tick, end.is_terminal), (last, 1500, true));
    }
}

#[test]
fn step_counts_include_the_random_steps() {
    let lab = Lab::odd();
    let run = lab.run_odd("Walk", &["stage=train-agent"]);
    let rounds = steps_by_round(&run);
    let summary = run.summary("train-agent");
    assert_eq!([&summary["first_steps"], &summary["steps"]], [&json!(120), &json!(rounds.concat().len())]);
    assert_eq!(metric(&run, "mean_return")[0].step, Some(120 + rounds[1].len() as u64));
    assert!(rounds[1..].concat().len() >= 80, "the agent plays `train-agent.steps` itself");
}

#[test]
fn rewards_beyond_the_bins_widen_them_or_stop_the_run() {
    let lab = Lab::odd();
    let run = lab.run_odd("Million", &["stage=train-agent"]);
    // Ten times 3 million is e to the 17.2.
    assert_eq!(lsi_train_agent::read_config(run.folder("train-agent")).unwrap().model.bin_limit, 18.0);
    let message = lab.error(&["run", "odd.toml", "env.id=odd_envs:LaterMillion-v0"]);
    assert!(
        message.contains("paid 1000000") && message.contains("`train-agent.model.bin_limit` to 18"),
        "{message}"
    );
}

#[test]
fn achievements_are_scored_as_in_crafter() {
    let lab = Lab::odd();
    let run = lab.run_odd("Achieves", &["env.info=['achievements.always', 'achievements.never']"]);
    // The rates are 100% and 0%.
    let score = run.summary("evaluate")["training_score"].as_f64().unwrap();
    assert!((score - (101f64.sqrt() - 1.0)).abs() < 1e-9, "{score}");
}

#[test]
fn an_agent_that_uses_no_labels_makes_none_and_downloads_nothing() {
    let lab = Lab::odd();
    // The scorer is not there to be read.
    let run = lab.run_odd("Walk", &["scorer.model=nowhere.pth"]);
    assert_eq!(run.not_cached(), "collect relabel train-agent evaluate");
    let status = lab.stages(&["status", "gymnasium", "dreamer", "env.id=odd_envs:Walk-v0"]);
    assert_eq!(status.not_cached(), "collect relabel train-agent evaluate");

    let agent = run.id("train-agent");
    assert_eq!(
        lab.stages(&["run", &format!("use.train-agent={agent}"), "evaluate.episodes=2"]).not_cached(),
        "evaluate"
    );
    assert_eq!(
        lab.run_odd("Walk", &["stage=collect", &format!("collect.agent={agent}")]).not_cached(),
        "collect"
    );
    let offline = lab.stages(&["run", &format!("train-agent.offline={agent}")]);
    assert_eq!(offline.not_cached(), "train-agent evaluate");
    let message = lab.error(&["run", "odd.toml", "full", &format!("use.relabel={}", run.id("relabel"))]);
    assert!(message.contains("these pairs have no labels"), "{message}");
    assert_eq!(lab.count("scorer"), 0);

    assert!(
        lab.run_odd("Walk", &["stage=train-unet"]).folder("train-unet").exists(),
        "asked for, they are made"
    );
}

#[test]
fn status_estimates_the_time_of_what_is_left() {
    let lab = Lab::odd();
    let seconds = |steps: &str| {
        lab.json(&["status", "odd.toml", "stage=train-agent", steps])["estimated_seconds"].as_f64().unwrap()
    };
    let (short, long) = (seconds("train-agent.steps=80"), seconds("train-agent.steps=800"));
    assert!(0.0 < short && short < long);
    lab.text(&["run", "odd.toml", "stage=train-agent"]);
    assert_eq!(seconds("train-agent.steps=80"), 0.0);
    assert!((seconds("train-agent.steps=800") - (long - short)).abs() < 1e-9);
}

#[test]
fn episodes_that_are_longer_than_a_round_overshoot_the_budget_by_less_than_one() {
    let lab = Lab::odd();
    for arm in ["dreamer", "full"] {
        let settings =
            [arm, "train-agent={steps=150,round=25,cut=0}", "env.limit=100", "evaluate.episodes=1"];
        let run = lab.run_odd("Long", &settings);
        let summary = run.summary("train-agent");
        assert_eq!([&summary["steps"], &summary["updates"]], [&json!(120 + 2 * 101), &json!(1 + 150 / 20)]);
        assert_eq!(metric(&run, "mean_return").len(), 2);
    }
}
