//! An agent as one file, and on video.

use std::fs;

use lsi_vision::picture;

use crate::support::Lab;

/// An empty lab with the agent as `agent.tar`.
fn beside_exported(lab: &Lab, agent: &str, options: &[&str]) -> Lab {
    let other = Lab::empty();
    lab.text(&[&["export", agent, "--out", other.path("agent.tar").to_str().unwrap()], options].concat());
    other
}

#[test]
fn an_exported_agent_is_small_and_plays_the_same_episodes() {
    let lab = Lab::after_smoke();
    let first = lab.run(&[]);
    let other = beside_exported(&lab, first.id("train-agent"), &[]);
    let run = other.stages(&["run", "use.train-agent=agent.tar"]);
    assert_eq!(run.not_cached(), "evaluate");
    let episodes = |folder: &std::path::Path| fs::read(folder.join("episodes.parquet")).unwrap();
    assert_eq!(episodes(run.folder("evaluate")), episodes(first.folder("evaluate")));
    assert!(!run.folder("train-agent").join("rounds").exists());
    assert_eq!(other.count("collect") + other.count("fuse") + other.count("relabel"), 0);
    other.text(&["verify"]);

    // No key leads to it, so the run that made it does not take it for its own.
    assert_eq!(other.run(&[]).id("train-agent"), first.id("train-agent"));
}

#[test]
fn an_exported_agent_learns_further_with_or_without_its_scorer() {
    let lab = Lab::after_smoke();
    for (setting, scorers) in [("relabel.scorer_reward=true", 1), ("relabel.scorer_reward=false", 0)] {
        let first = lab.run(&[setting]);
        let other = beside_exported(&lab, first.id("train-agent"), &[]);
        let run = other.stages(&["run", "train-agent.init=agent.tar", "train-agent.learning.model_rate=0"]);
        assert_eq!(run.not_cached(), "rollouts relabel train-agent evaluate");
        assert_eq!(run.id("train-unet"), first.id("train-unet"));
        assert_eq!(other.count("scorer"), scorers);
        // With no rate, the world model stays what the file holds.
        let initial_state = |folder| {
            let (agent, _) = lsi_train_agent::load_agent(folder, tch::Device::Cpu).unwrap();
            lsi_nn::tensors::to_vec(&agent.world.dynamics.initial().deter)
        };
        assert_eq!(initial_state(run.folder("train-agent")), initial_state(first.folder("train-agent")));
    }
}

#[test]
fn an_agent_that_learnt_offline_takes_the_unet_of_its_pairs_along() {
    let lab = Lab::after_smoke();
    let offline = lab.run(&[&format!("train-agent.offline={}", lab.run(&[]).id("relabel"))]);
    let other = beside_exported(&lab, offline.id("train-agent"), &[]);
    let summary = other.stages(&["run", "use.train-agent=agent.tar"]).summary("evaluate");
    assert_eq!(summary["mean_steps"], offline.summary("evaluate")["mean_steps"]);
}

#[test]
fn an_agent_without_its_unet_says_that_this_is_what_it_lacks() {
    let lab = Lab::after_smoke();
    let first = lab.run(&[]);
    let other = beside_exported(&lab, first.id("train-agent"), &["--with-pairs", "--no-lineage"]);
    let needed = format!("train-unet {}", &first.id("train-unet")[..12]);
    for command in [&["run", "use.train-agent=agent.tar"][..], &["export", first.id("train-agent")]] {
        let error = other.error(command);
        assert!(error.contains(&needed), "{error}");
    }
}

#[test]
fn a_video_shows_the_evaluations_own_episodes() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    let agent = run.id("train-agent");
    let outcomes: Vec<lsi_artifacts::episodes::Outcome> =
        lsi_artifacts::table::read(run.folder("evaluate")).unwrap();
    let filmed = lab.json(&["video", agent, "--episodes", "4,2"]);
    assert_eq!(filmed["episodes"][0]["steps"], outcomes[3].steps);
    assert_eq!(filmed["episodes"][1]["steps"], outcomes[1].steps);

    lab.text(&["video", agent, "--no-map", "--out", "plain.gif"]);
    let width = |name| picture::load(&lab.path(name)).unwrap().size.width;
    assert_eq!([width("plain.gif"), width("agent.gif")], [192, 390]);
    for (option, value, cause) in [
        ("--episodes", "1", "agent.gif is there already"),
        ("--out", "a.mp4", "must end in .gif"),
        ("--out", "no/a.gif", "is in no folder"),
    ] {
        assert!(lab.error(&["video", agent, option, value]).contains(cause), "{cause}");
    }
    assert!(lab.error(&["video", agent, "-e", "5", "-o", "b.gif"]).contains("has episodes 1 to 4"));
}
