//! Stores of other versions.

use crate::support::Lab;

#[test]
fn the_first_releases_store_keeps_its_labels_and_plays_its_agent() {
    let lab = Lab::unpacked("release-0.1.0.tar.gz");
    lab.text(&["verify"]);
    // Collecting has changed for outside environments, and here gives the same episodes again.
    let episodes = lab.first_id("collect");
    assert_eq!(lab.stages(&["run", "tiny.toml", "stage=collect"]).id("collect"), episodes);
    for precision in ["--precision=auto", "--precision=f32"] {
        assert_eq!(lab.stages(&["run", "tiny.toml", "stage=train-unet", precision]).not_cached(), "");
    }
    let agent = lab.first_id("train-agent");
    let run = lab.stages(&["run", &format!("use.train-agent={agent}"), "evaluate.episodes=3"]);
    assert_eq!((run.not_cached().as_str(), run.id("train-agent")), ("evaluate", agent.as_str()));
    assert_eq!(run.summary("evaluate")["step_limit"], 20);

    // Its manifest has the discount under two keys.
    lab.write("its.toml", lab.text(&["config", &lab.first_id("train-unet")]));
    assert_eq!(lab.stages(&["status", "its.toml"]).not_cached(), "");
    lab.text(&["verify"]);
}

/// Every later release must pass this with the same file.
#[test]
fn a_store_of_format_1_opens_whole() {
    let (lab, other) = (Lab::unpacked("format-1.tar.gz"), Lab::tiny());
    lab.text(&["verify"]);
    let listed = lab.json(&["ls"])["artifacts"].take();
    let id = |name: &str| {
        listed.as_array().unwrap().iter().find(|artifact| artifact["name"] == name).unwrap()["id"]
            .as_str()
            .unwrap()
    };
    assert_eq!(lab.json(&["show", id("evaluate")])["summary"]["episodes"], 1);
    // Each artifact is read by the stage that follows it.
    for (adopted, next) in [
        ("collect", "zoom"),
        ("zoom", "embed"),
        ("scorer", "prompt"),
        ("embed", "score"),
        ("score", "fuse"),
        ("fuse", "train-unet"),
        ("train-unet", "relabel"),
        ("relabel", "train-agent"),
        ("train-agent", "evaluate"),
    ] {
        let run =
            lab.run(&["tiny.toml", &format!("use.{adopted}={}", id(adopted)), &format!("stage={next}")]);
        assert!(run.id(adopted) == id(adopted) && run.folder(next).exists(), "{adopted}");
    }
    let [init, offline] = ["init", "offline"].map(|key| format!("train-agent.{key}={}", id("train-agent")));
    assert_eq!(
        lab.run(&["tiny.toml", &init, &offline, "stage=train-agent"]).summary("train-agent")["updates"],
        2
    );
    lab.text(&["push", "remote", id("evaluate")]);
    other.text(&["pull", lab.path("remote").to_str().unwrap(), id("evaluate")]);
    other.text(&["verify"]);
}

#[test]
fn a_store_of_a_later_format_is_refused_by_name() {
    let lab = Lab::after_smoke();
    lab.write("data/format", "2\n");
    for words in [&["run", "smoke"][..], &["ls"], &["gc", "--delete"]] {
        assert!(lab.error(words).contains("data has format version 2, and this lsi reads up to 1"));
    }
}
