//! The settings that an id brings, and those that it refuses.

use serde_json::Value;

use crate::support::{Lab, Stages, succeeded};

const CORRIDOR: [&str; 4] =
    ["tiny.toml", "env.kind=gymnasium", "env.id=corridor:Corridor-v0", "env.options.own_limit=9"];

fn with_id(key: &str, run: &Stages, stage: &str) -> String {
    format!("{key}={}", run.id(stage))
}

fn adopt(run: &Stages, stage: &str) -> String {
    with_id(&format!("use.{stage}"), run, stage)
}

fn provenance(lab: &Lab, id: &str) -> Value {
    lab.json(&["show", id])["provenance"].take()
}

#[test]
fn an_agent_is_evaluated_where_it_was_trained_unless_the_user_says_otherwise() {
    let lab = Lab::after_smoke();
    let first = lab.run(&[]);
    let agent = adopt(&first, "train-agent");
    let again = lab.stages(&["run", &agent]);
    assert_eq!((again.not_cached().as_str(), again.id("evaluate")), ("", first.id("evaluate")));

    let output = lab
        .command(&["run", &agent, "task=harvest_sand", "env.repeat=2", "seed=3", "--json"])
        .output()
        .unwrap();
    let notes = String::from_utf8(output.stderr.clone()).unwrap();
    assert!(notes.contains("`env.repeat` is 2 here, and `use.train-agent` was made with 4"), "{notes}");
    assert!(
        notes.contains(r#"`task` is "harvest_sand" here, and `use.train-agent` was made with "harvest_log""#)
    );
    let stages: Value = serde_json::from_str(&succeeded(output)).unwrap();
    let made = provenance(&lab, Stages(stages["stages"].as_array().unwrap().clone()).id("evaluate"));
    let used = ["task.target", "env.repeat", "env.limit", "evaluate.seed"]
        .map(|key| made["recipe"]["params"][key].to_string());
    assert_eq!(used, [r#""sand""#, "2", "120", "3"]);
    assert_eq!(made["lineage"]["prompt"], first.id("prompt"));
}

#[test]
fn an_outside_environment_comes_with_its_agent_but_never_unread_from_another_store() {
    let lab = Lab::tiny();
    let first = lab.run(&CORRIDOR);
    let agent = adopt(&first, "train-agent");
    assert_eq!(lab.stages(&["run", &agent, "evaluate.episodes=9"]).summary("evaluate")["step_limit"], 9);
    assert!(
        lab.error(&["run", &agent, "env.kind=voxel"])
            .contains("the agent has 2 actions, and the environment has 12")
    );

    let other = Lab::empty();
    let file = lab.path(lab.text(&["export", first.id("train-agent"), "--with-pairs"]).trim());
    other.text(&["import", file.to_str().unwrap()]);
    let refusal = other.error(&["status", &agent]);
    assert!(
        refusal.contains("comes from another store") && refusal.contains("corridor:Corridor-v0"),
        "{refusal}"
    );
    // Making the same bytes here leaves their manifest in the artifact.
    std::fs::remove_dir_all(other.path("data/keys")).unwrap();
    other.write("tiny.toml", include_str!("../stores/tiny.toml"));
    assert_eq!(other.run(&[&CORRIDOR[..], &["stage=collect"]].concat()).id("collect"), first.id("collect"));
    assert!(other.error(&["status", &adopt(&first, "collect")]).contains("comes from another store"));
    other.write("theirs.toml", other.text(&["config", first.id("train-agent")]));
    let run = other.stages(&["run", "theirs.toml", &agent, "stage=evaluate"]);
    assert_eq!(run.id("evaluate"), first.id("evaluate"));
}

#[test]
fn init_and_offline_take_the_model_and_the_labeller_with_no_manifest() {
    let lab = Lab::after_smoke();
    let first = lab.run(&["prompt=water", "train-agent.model.deter=48"]);
    let init = with_id("train-agent.init", &first, "train-agent");
    let offline = with_id("train-agent.offline", &first, "train-agent");
    for setting in [&init, &offline] {
        let run = lab.stages(&["run", setting]);
        assert_eq!(run.not_cached(), "train-agent evaluate", "{setting}");
        assert_eq!(
            provenance(&lab, run.id("train-agent"))["recipe"]["params"]["train-agent.model.deter"],
            48
        );
        assert_eq!(provenance(&lab, run.id("evaluate"))["lineage"]["train-unet"], first.id("train-unet"));
        // The agent that this gave brings them in turn.
        assert_eq!(lab.stages(&["status", &adopt(&run, "train-agent")]).id("evaluate"), run.id("evaluate"));
    }
    // A preset's sizes give way, and another task gets labels of its own.
    let plan = lab.stages(&["status", "smoke", &init, "task=harvest_sand"]);
    assert_eq!(plan.field("prompt", "reason"), r#"prompt: "water" -> "Obtain sand""#);
    for (key, part) in [("init", "train-agent.checkpoint"), ("offline", "train-agent.round")] {
        let setting = format!("train-agent.{key}={}", lab.first_id(part));
        assert_eq!(lab.stages(&["status", &setting]).not_cached(), "train-agent evaluate", "{part}");
    }
}

#[test]
fn what_cannot_take_effect_or_does_not_belong_together_is_refused_before_anything_runs() {
    let lab = Lab::after_smoke();
    let (trees, other) = (lab.run(&[]), lab.run(&["collect.seed=1", "stage=zoom"]));
    let [agent, labels, pairs, episodes] =
        ["train-agent", "fuse", "relabel", "collect"].map(|stage| adopt(&trees, stage));
    let offline = with_id("train-agent.offline", &trees, "relabel");
    let init = with_id("train-agent.init", &trees, "train-agent");
    lab.write("mine.toml", "fuse.blur = 5");
    let before = lab.json(&["ls", "--all"]);
    for (settings, cause) in [
        (
            [&labels, "task=harvest_sand"],
            r#"the task looks for "Obtain sand", and that was made for "Cut a tree""#,
        ),
        ([&labels, "miniworld"], r#"miniworld: `prompt` = "a red box" cannot take effect"#),
        (
            [&labels, "mine.toml"],
            "mine.toml: `fuse.blur` = 5 cannot take effect, as `use.fuse` was made with none",
        ),
        ([&labels, "zoom.grid=3"], "`zoom.grid` = 3 cannot take effect, as `use.fuse` was made with 9"),
        ([&labels, &adopt(&other, "zoom")], "`use.zoom` and `use.fuse` do not belong together"),
        ([&episodes, "task=harvest_sand"], "`task` = \"harvest_sand\" cannot take effect"),
        ([&pairs, "env.repeat=2"], "`env.repeat` = 2 cannot take effect"),
        ([&pairs, "train-agent.learning.gamma=0.5"], "as `use.relabel` was made with 0.98"),
        ([&offline, "prompt=Obtain water"], r#"as `train-agent.offline` was made for "Cut a tree""#),
        ([&offline, &adopt(&other, "collect")], "do not belong together"),
        ([&agent, "prompt=Obtain water"], "`prompt` = \"Obtain water\" cannot take effect"),
        ([&agent, "train-agent.steps=800"], "train the agent further with `train-agent.init="),
        ([&init, "train-agent.model.deter=64"], "the weights have that shape"),
        (["relabel.gamma=0.5", "train-agent.learning.gamma=0.98"], "are one setting, and cannot differ"),
    ] {
        let message = lab.error(&[&["run", "smoke"], &settings[..]].concat());
        assert!(message.contains(cause), "{settings:?}: {message}");
    }
    assert_eq!(lab.json(&["ls", "--all"]), before);
}

#[test]
fn what_agrees_with_an_id_or_comes_after_it_is_accepted() {
    let lab = Lab::after_smoke();
    let first = lab.run(&[]);
    let labels = adopt(&first, "fuse");
    assert_eq!(
        lab.run(&[&labels, &adopt(&first, "zoom"), "fuse.crops=3", "zoom.window=0.15"]).not_cached(),
        ""
    );
    assert_eq!(lab.status(&[&labels, "seed=1"]).not_cached(), "train-unet relabel train-agent evaluate");
    assert_eq!(lab.stages(&["status", &labels, "stage=train-unet"]).not_cached(), "train-unet");
    assert_eq!(
        lab.status(&[&adopt(&first, "embed"), "prompt=water", "stage=fuse"]).not_cached(),
        "prompt score fuse"
    );
    let sweep = lab.json(&["sweep", &adopt(&first, "train-agent"), "task=harvest_log,harvest_sand"]);
    assert_eq!(sweep["runs"][0]["stages"].as_array().unwrap().last().unwrap()["id"], first.id("evaluate"));
}

#[test]
fn labels_from_another_environment_bring_none_of_its_episodes() {
    let lab = Lab::after_smoke();
    let unet = adopt(&lab.run(&[]), "train-unet");
    let run = lab.run(&[&unet, "task=harvest_log_far", "env.repeat=2", "stage=relabel"]);
    assert_eq!(run.not_cached(), "rollouts relabel");
    let played = provenance(&lab, run.id("rollouts"))["recipe"]["params"].take();
    assert_eq!((&played["env.repeat"], &played["task.distance"][0]), (&2.into(), &30.into()));
}

#[test]
fn a_unet_of_several_prompts_serves_each_of_them() {
    let lab = Lab::after_smoke();
    let water = lab.run(&["task=harvest_water", "stage=fuse"]);
    let both = lab.run(&[&format!("train-unet.more_labels=[{:?}]", water.id("fuse")), "stage=train-unet"]);
    let run = lab.run(&[
        &adopt(&both, "train-unet"),
        &adopt(&water, "prompt"),
        "task=harvest_water",
        "stage=relabel",
    ]);
    assert_eq!((run.not_cached().as_str(), run.id("prompt")), ("rollouts relabel", water.id("prompt")));
}

#[test]
fn one_discount_serves_pairs_and_learning() {
    let lab = Lab::after_smoke();
    for setting in ["relabel.gamma=0.5", "train-agent.learning.gamma=0.5"] {
        let plan = lab.status(&[setting]);
        assert!(plan.field("relabel", "reason").starts_with("relabel.gamma: 0.98 -> 0.5"));
        assert!(plan.field("train-agent", "reason").starts_with("train-agent.learning.gamma: 0.98 -> 0.5"));
    }
    assert_eq!(lab.text(&["config"]).matches("gamma = ").count(), 1);
}

#[test]
fn config_prints_the_manifest_that_remakes_an_artifact() {
    let (lab, other) = (Lab::after_smoke(), Lab::after_smoke());
    let first = lab.run(&["fuse.crops=2", "stage=train-unet"]);
    lab.text(&["name", first.id("fuse"), "labels"]);
    assert_eq!(lab.text(&["config", "labels"]), lab.text(&["config", &first.id("fuse")[..8]]));
    other.write("its.toml", lab.text(&["config", "labels"]));
    assert_eq!(other.stages(&["run", "its.toml"]).0.last().unwrap()["id"], first.id("fuse"));
    assert!(lab.error(&["config", "abcd12"]).contains("no artifact `abcd12`"));
}
