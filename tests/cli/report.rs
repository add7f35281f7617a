//! Reports in headless Chromium. `read_report.py` checks the layout, the charts and the controls of each.

use std::fs;
use std::path::Path;

use lsi_artifacts::episodes::Outcome;
use lsi_artifacts::table;
use serde_json::{Value, json};

use crate::support::{Lab, Stages, TESTS};

const CORRIDOR: [&str; 5] = [
    "tiny.toml",
    "env.kind=gymnasium",
    "env.id=corridor:Corridor-v0",
    "env.parallel=2",
    "env.success=paid_end",
];
const SECRET: &str = "env.variables.WANDB_API_KEY=hunter2";

struct Report(Value);

impl Report {
    /// Its manifests are saved into `lab`.
    fn open(lab: &Lab, path: &Path) -> Self {
        assert!(!fs::read_to_string(path).unwrap().contains("hunter2"));
        Self(lab.python("read_report.py", &[path]))
    }

    fn of(lab: &Lab, run: &Stages) -> Self {
        Self::open(lab, &run.folder("evaluate").join("report.html"))
    }

    #[track_caller]
    fn assert_has(&self, part: &str, phrases: &[&str]) {
        let text = self.0[part].as_str().unwrap();
        phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in {text}"));
    }

    fn chart_key(&self, title: &str) -> Option<&Value> {
        self.0["charts"]
            .as_array()
            .unwrap()
            .iter()
            .find(|chart| chart["title"] == title)
            .map(|chart| &chart["key"])
    }

    /// Runs its commands, and returns the stages of the last.
    fn repeat(&self, lab: &Lab) -> Stages {
        let commands = self.0["commands"].as_array().unwrap().iter().map(|command| command.as_str().unwrap());
        let mut runs: Vec<_> =
            commands.map(|command| lab.stages(&Vec::from_iter(command.split(' ').skip(1)))).collect();
        runs.pop().unwrap()
    }
}

#[test]
fn a_report_says_what_it_is_of_and_repeats_its_run_from_nothing() {
    let (lab, reader) = (Lab::after_smoke(), Lab::empty());
    let prompt = "<img src=x onerror=alert(1)> a tree</title>\n</script>";
    let run = lab.run(&[&format!("prompt={prompt}"), "train-agent.seed=7"]);
    let report = Report::of(&reader, &run);
    let steps = run.summary("train-agent")["steps"].to_string();
    report.assert_has(
        "first_screen",
        &[
            "harvest_log in the built-in world",
            "full: the affordance map, the intrinsic reward, jumps",
            &prompt.replace('\n', " "),
            "7 for training, and 0 for evaluation",
            &format!("{steps} steps and 12 updates"),
            "0% [0, 49] 0 of 4",
        ],
    );
    report.assert_has(
        "text",
        &["the chance of jumping was raised to 1", "Scorer's label", "far from the target"],
    );
    assert_eq!(report.chart_key("Jump pairs in play"), Some(&json!(["All", "Reached"])));
    assert_eq!(report.repeat(&reader).ids(), run.ids());
}

#[test]
fn an_evaluation_elsewhere_is_named_for_where_it_played() {
    let (lab, reader) = (Lab::after_smoke(), Lab::empty());
    let agent = format!("use.train-agent={}", lab.first_id("train-agent"));
    let run = lab.stages(&["run", &agent, "task=harvest_sand", "evaluate.episodes=1"]);
    let report = Report::of(&reader, &run);
    // One episode gives a mean no interval.
    report.assert_has(
        "first_screen",
        &["harvest_sand in the built-in world", "| harvest_log |", "0 of 1", "| 120 | 120"],
    );
    assert_eq!(run.summary("evaluate")["mean_steps_ci95"], Value::Null);
    assert_eq!(report.repeat(&reader).id("evaluate"), run.id("evaluate"));
}

#[test]
fn an_outside_environments_report_has_its_return_and_episodes_of_both_outcomes() {
    let lab = Lab::tiny();
    let run = lab.run(&[&CORRIDOR[..], &["evaluate.episodes=30", SECRET]].concat());
    let report = Report::of(&lab, &run);
    let outcomes: Vec<Outcome> = table::read(run.folder("evaluate")).unwrap();
    let numbered = || (1..).zip(&outcomes[..30]);
    let first =
        |success: bool| numbered().filter(move |(_, outcome)| outcome.success == Some(success)).take(3);
    let (headings, ends): (Vec<_>, Vec<_>) = first(true)
        .chain(first(false))
        .map(|(number, outcome)| {
            let heading = if outcome.success.unwrap() {
                format!("✓ Episode {number}: success")
            } else {
                format!("✗ Episode {number}: failure")
            };
            (heading, format!("Step {}, tick {}", outcome.steps, outcome.ticks))
        })
        .unzip();
    assert_eq!(
        (headings.len(), &report.0["episodes"], &report.0["ends"]),
        (6, &json!(headings), &json!(ends))
    );

    // Success pays 1, and nothing else pays.
    let successes = numbered().filter(|(_, outcome)| outcome.success.unwrap()).count();
    let mean_return = successes as f64 / 30.0;
    assert_eq!(run.summary("evaluate")["mean_return"], mean_return);
    report.assert_has(
        "first_screen",
        &["in corridor:Corridor-v0", &format!("{successes} of 30"), &format!("{mean_return:.3} [")],
    );
    assert!(
        fs::read_to_string(lab.path("run.toml"))
            .unwrap()
            .contains("# env.variables.WANDB_API_KEY is left out")
    );
}

#[test]
fn a_report_shows_only_what_its_agent_has() {
    let lab = Lab::after_smoke();
    let dreamer = Report::of(&lab, &lab.run(&["dreamer"]));
    dreamer.assert_has("first_screen", &["dreamer: no map, no intrinsic reward and no jumps"]);
    let text = dreamer.0["text"].as_str().unwrap().replace("no map, no intrinsic reward and no jumps", "");
    let (about_the_agent, _) = text.split_once("Repeating it").unwrap();
    assert!(
        !["map", "jump", "Jump", "U-Net", "Prompt"].iter().any(|word| about_the_agent.contains(word)),
        "{text}"
    );

    let offline = Report::of(&lab, &lab.run(&[&format!("train-agent.offline={}", lab.first_id("relabel"))]));
    offline.assert_has("first_screen", &["12 updates, offline"]);
    assert!(
        offline.chart_key("Success over training").is_none()
            && offline.chart_key("The critic's loss").is_some()
    );

    let imported = lab.json(&["import", &format!("{TESTS}/parity/vectors/containers/latest.pt")]);
    let run = lab.run(&[imported["use"].as_str().unwrap()]);
    let report = Report::of(&lab, &run);
    report.assert_has("first_screen", &["Unknown: the agent was imported"]);
    assert!(!report.0["headings"].as_array().unwrap().contains(&json!("Imagination")));
    assert_eq!(report.repeat(&lab).id("evaluate"), run.id("evaluate"));
}

#[test]
fn a_sweeps_report_has_its_arms_side_by_side() {
    let lab = Lab::tiny();
    let swept = [
        "full,dreamer",
        "train-agent.seed=0..1",
        "train-agent.steps=60",
        "evaluate.episodes=5",
        SECRET,
        "--report=sweep.html",
    ];
    let sweep = lab.json(&[&["sweep"], &CORRIDOR[..], &swept].concat());
    let report = Report::open(&lab, &lab.path("sweep.html"));
    let counts = format!("{} of 10", sweep["groups"][0]["successes"]);
    report.assert_has(
        "first_screen",
        &["A sweep of 4 runs", "1. full", "2. dreamer", &counts, "0, 1 for training"],
    );
    assert_eq!(report.chart_key("Success over training"), Some(&json!(["1. full", "2. dreamer"])));
    report.assert_has("text", &["lsi sweep tiny.toml", "full,dreamer"]);
    assert_eq!(lab.stages(&["status", "arm-2.toml", SECRET]).not_cached(), "");
}
