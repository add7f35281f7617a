//! What `train-agent` learns from, and the ways to start it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::{Pairs, pair_sets};
use lsi_artifacts::table;

use crate::support::{Lab, TESTS};

/// Each figure's value in the last round that has it.
fn last_metrics(folder: &Path) -> BTreeMap<String, f64> {
    table::read::<Metric>(folder).unwrap().into_iter().map(|metric| (metric.name, metric.value)).collect()
}

#[test]
fn every_pair_that_was_trained_on_is_kept_and_is_consistent() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    let sets: Vec<Pairs> =
        pair_sets(run.folder("train-agent")).unwrap().iter().map(|set| Pairs::read(set).unwrap()).collect();
    assert_eq!(
        sets.iter().map(|pairs| pairs.steps.len()).sum::<usize>() as f64,
        last_metrics(run.folder("train-agent"))["replay_steps"]
    );
    assert!(sets.iter().any(|pairs| !pairs.jumps.is_empty()));
    for (pairs, pair) in sets.iter().flat_map(|pairs| pairs.jumps.iter().map(move |pair| (pairs, pair))) {
        let start = pair.row as usize;
        assert!(pairs.evidence[start].decision.is_pair());
        let later = (start + 1..pairs.steps.len()).take_while(|row| !pairs.steps[*row].is_first).take(60);
        let closes =
            |row: usize| pairs.evidence[row].score > pair.target_score || pairs.steps[row].is_success;
        assert_eq!(later.into_iter().position(closes).map(|index| index as u32 + 1), pair.interval);
    }
}

#[test]
fn the_switches_turn_jumps_off_and_the_replay_stays_within_its_bytes() {
    let lab = Lab::after_smoke();
    assert!(last_metrics(lab.run(&[]).folder("train-agent")).contains_key("interval_loss"));
    let plain = ["train-agent.jumps=false", "train-agent.intrinsic=false", "train-agent.map=false"];
    let run = lab.run(&[&plain[..], &["train-agent.replay_mb=1", "train-agent.steps=800"]].concat());
    let metrics = last_metrics(run.folder("train-agent"));
    assert!(!metrics.contains_key("interval_loss") && metrics["imagined_jumps"] == 0.0);
    // A step is 16 x 16 x 4 bytes and some 270 more, and 1,200 were offered.
    assert!((750.0..800.0).contains(&metrics["replay_steps"]));
}

#[test]
fn turns_are_held_and_only_collecting_and_training_cut_their_episodes() {
    let lab = Lab::after_smoke();
    let run = lab.run(&["collect.cut=5", "train-agent.cut=7", "env.turn=3"]);
    let sets = pair_sets(run.folder("train-agent")).unwrap();
    for (set, cut) in [(&sets[0], 5), (&sets[1], 7)] {
        let steps = Pairs::read(set).unwrap().steps;
        assert_eq!(steps.iter().map(|step| step.step).max(), Some(cut));
        assert!(
            steps.iter().all(|step| step.step < cut || (step.is_last && step.is_terminal == step.is_success))
        );
        let turns = steps.windows(2).filter(|pair| matches!(pair[1].action, Some(4 | 5)));
        assert_eq!(turns.map(|pair| pair[1].tick - pair[0].tick).collect::<BTreeSet<_>>(), [3].into());
    }
    assert_eq!(run.summary("evaluate")["step_limit"], 120);
}

#[test]
fn an_agent_trains_on_offline_from_another_runs_pairs_and_weights() {
    let lab = Lab::after_smoke();
    let first = lab.run(&[]);
    let [offline, init] =
        ["offline", "init"].map(|key| format!("train-agent.{key}={}", first.id("train-agent")));
    let (before, rounds) = (last_metrics(first.folder("train-agent")), lab.count("train-agent.round"));
    let after = last_metrics(lab.run(&[&offline, &init]).folder("train-agent"));
    assert_eq!((after["replay_steps"], lab.count("train-agent.round")), (before["replay_steps"], rounds));
    assert!(after["image_loss"] < before["image_loss"]);
}

#[test]
fn an_agent_can_collect() {
    let lab = Lab::after_smoke();
    let first = lab.run(&[]);
    let run = lab.run(&["stage=collect", &format!("collect.agent={}", first.id("train-agent"))]);
    assert_ne!(run.id("collect"), first.id("collect"));
    assert_eq!(run.summary("collect")["steps"], 600);
}

#[test]
fn the_authors_checkpoint_is_evaluated_and_trained_further() {
    let lab = Lab::after_smoke();
    lab.write(
        "theirs.toml",
        format!(
            "relabel.size = 64\n[train-agent]\ninit = '{TESTS}/parity/vectors/containers/latest.pt'\n[train-agent.model]\n\
             deter = 32\nhidden = 24\nstoch = 5\nclasses = 6\nunits = 16\ndepth = 4\nreward_layers = 2\nreward_units = 10\n\
             head_layers = 3\nactor_layers = 3\ncritic_layers = 2\nbins = 255\nbin_limit = 20\n"
        ),
    );
    let untouched = lab.run(&["theirs.toml", "train-agent.steps=0", "train-agent.pretrain=0"]);
    let (_, weights) =
        lsi_train_agent::load_agent(untouched.folder("train-agent"), tch::Device::Cpu).unwrap();
    let listing: serde_json::Value =
        lsi_artifacts::files::read_json(Path::new(&format!("{TESTS}/parity/vectors/containers/latest.json")))
            .unwrap();
    let mut compared = 0;
    for row in listing["tensors"].as_array().unwrap() {
        if let Some(tensor) = weights.0.get(&row[0].as_str().unwrap().replace("_orig_mod.", "")) {
            let (sum, expected) = (tensor.sum(tch::Kind::Double).double_value(&[]), row[3].as_f64().unwrap());
            assert!((sum - expected).abs() <= 1e-6 * expected.abs().max(1.0), "{}", row[0]);
            compared += 1;
        }
    }
    assert_eq!(compared, weights.0.len());
    assert_eq!(lab.run(&["theirs.toml"]).summary("train-agent")["updates"], 12);
}

#[test]
fn a_run_that_overlaps_learns_from_the_rounds_before_and_ends_the_same_when_resumed() {
    let (lab, settings) = (Lab::after_smoke(), ["train-agent.overlap=true", "stage=train-agent"]);
    let run = lab.run(&settings);
    let sets = pair_sets(run.folder("train-agent")).unwrap();
    let earlier: usize = sets[..sets.len() - 1].iter().map(|set| Pairs::read(set).unwrap().steps.len()).sum();
    assert_eq!(last_metrics(run.folder("train-agent"))["replay_steps"], earlier as f64);

    // With the rounds cached and the checkpoints gone, learning happens with nothing beside it.
    lab.delete(&["train-agent", "train-agent.checkpoint"]);
    let again = lab.run(&settings);
    assert_eq!(
        (again.not_cached().as_str(), again.id("train-agent")),
        ("train-agent", run.id("train-agent"))
    );
}

#[test]
fn bfloat16_stays_close_to_full_precision() {
    let comparisons = Lab::empty().json(&["check-device", "--device=cpu"])["comparisons"].take();
    assert_eq!(comparisons.as_array().unwrap().len(), 4);
    assert!(comparisons.as_array().unwrap().iter().all(|own| own["error"].as_f64() > Some(0.0)));
}

#[test]
fn two_threads_learn_side_by_side_and_give_the_same_agent_every_time() {
    let [first, second] = [(); 2].map(|()| {
        let lab = Lab::after_smoke();
        lab.run(&["stage=train-agent", "train-agent.pretrain=60", "--threads=2"]);
        last_metrics(lab.status(&["train-agent.pretrain=60"]).folder("train-agent"))
    });
    assert_eq!(first, second);
    let lab = Lab::after_smoke();
    let in_turn =
        last_metrics(lab.run(&["train-agent.pretrain=60", "stage=train-agent"]).folder("train-agent"));
    assert!(first.keys().eq(in_turn.keys()));
    assert!(
        ["model_loss", "critic_loss"].iter().all(|name| (first[*name] / in_turn[*name] - 1.0).abs() < 0.3),
        "{first:?} {in_turn:?}"
    );
}
