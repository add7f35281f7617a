use std::fs;

use serde_json::Value;

use crate::support::{Lab, Stages};

fn stages(run: &Value) -> Stages {
    Stages(run["stages"].as_array().unwrap().clone())
}

#[test]
fn a_sweep_makes_shared_nodes_once_and_gives_the_ids_of_separate_runs() {
    let (lab, alone) = (Lab::tiny(), Lab::tiny());
    let words = ["sweep", "tiny.toml", "task=harvest_log,harvest_sand", "train-agent.seed=0..2", "--jobs=3"];
    let sweep = lab.json(&words);
    assert_eq!(sweep["runs"].as_array().unwrap().len(), 6);
    for run in sweep["runs"].as_array().unwrap() {
        let settings: Vec<&str> =
            run["settings"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        assert_eq!(stages(run).ids(), alone.run(&settings).ids());
        assert!(stages(run).0.iter().all(|stage| stage["seconds"].as_f64() > Some(0.0)), "{run}");
    }
    let times_made =
        |node: &str| fs::read_to_string(lab.path(&format!("data/history/{node}"))).unwrap().lines().count();
    assert_eq!(["scorer", "fuse", "train-agent"].map(times_made), [1, 2, 6]);
    assert_eq!(
        (&sweep["groups"][1]["settings"], &sweep["groups"][1]["runs"]),
        (&"task=harvest_sand".into(), &3.into())
    );
    assert!(
        fs::read_to_string(sweep["plot"].as_str().unwrap()).unwrap().contains("2: task=harvest_sand (n = 3)")
    );
    assert!(
        lab.json(&words)["runs"].as_array().unwrap().iter().all(|run| stages(run).not_cached().is_empty())
    );
}

#[test]
fn a_sweep_carries_on_past_failed_branches() {
    let lab = Lab::tiny();
    let words = [
        "sweep",
        "tiny.toml",
        r#"prompt=a dragon,"<b>tree</b>, please""#,
        "train-agent.learning.model_rate=1e30,1e-3",
        "--plot=plot.svg",
        "--json",
    ];
    let output = lab.command(&words).output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8(output.stderr).unwrap().contains("3 of 4 runs failed")
    );
    let runs = serde_json::from_slice::<Value>(&output.stdout).unwrap()["runs"].take();
    assert!(runs[1]["error"].as_str().unwrap().contains("names nothing that the `mini` scorer knows"));
    assert!(runs[2]["error"].as_str().unwrap().contains("is not finite"), "{}", runs[2]);
    assert_eq!(stages(&runs[3]).summary("evaluate")["episodes"], 1);
    assert!(fs::read_to_string(lab.path("plot.svg")).unwrap().contains("&lt;b&gt;tree&lt;/b&gt;, please"));
    assert!(lab.error(&["sweep", "tiny.toml", "fuse.crops=1,99"]).contains("`fuse.crops` must be"));
}

#[test]
fn the_table_has_students_intervals_over_seeds() {
    let lab = Lab::tiny();
    let corridor =
        ["env.kind=gymnasium", "env.id=corridor:Corridor-v0", "env.parallel=1", "evaluate.episodes=20"];
    let sweep = lab.json(&[&["sweep", "tiny.toml", "evaluate.seed=0..2"], &corridor[..]].concat());
    let steps: Vec<f64> = sweep["runs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| stages(run).summary("evaluate")["mean_steps"].as_f64().unwrap())
        .collect();
    let mean = steps.iter().sum::<f64>() / 3.0;
    let deviation = (steps.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / 2.0).sqrt();
    let found = &sweep["groups"][0]["mean_steps"];
    assert!(
        deviation > 0.0
            && (found["ci95"][1].as_f64().unwrap() - (mean + 4.303 * deviation / 3f64.sqrt())).abs() < 1e-9,
        "{found}"
    );
    // The three share one agent, so its curve has no interval.
    assert_eq!(sweep["groups"][0]["area"]["ci95"], Value::Null);

    // Two runs of one episode each say so little that the interval holds all that is possible.
    let words = [&["sweep", "tiny.toml", "evaluate.seed=0,1"], &corridor[..], &["evaluate.episodes=1"]];
    let sweep = lab.json(&words.concat());
    let limit = stages(&sweep["runs"][0]).summary("evaluate")["step_limit"].as_f64();
    assert_eq!(sweep["groups"][0]["mean_steps"]["ci95"], serde_json::json!([0.0, limit]));
}
