use std::fs;

use crate::support::{Lab, TESTS};

#[test]
fn mistakes_are_named_before_any_stage_starts() {
    let lab = Lab::empty();
    lab.write("typo.toml", "[train-agent]\nstep = 5\n");
    lab.write("broken.toml", "[fuse\n");
    lab.write(
        "cut.pth",
        &fs::read(format!("{TESTS}/parity/vectors/containers/mineclip_tiny.pth")).unwrap()[..5000],
    );
    fs::create_dir(lab.path("empty")).unwrap();
    let tiny = format!("scorer.model={TESTS}/parity/vectors/containers/mineclip_tiny.pth");
    let theirs = format!("train-agent.init={TESTS}/parity/vectors/containers/latest.pt");
    for (setting, expected) in [
        ("typo.toml", "typo.toml: unknown key `train-agent.step`\nhint: did you mean `train-agent.steps`?"),
        ("broken.toml", "broken.toml: TOML parse error at line 1"),
        ("missing.toml", "`missing.toml` is neither a file nor a built-in manifest"),
        ("train_agent.steps=5", "did you mean `train-agent.steps`?"),
        ("relabel.gama=1", "did you mean `relabel.gamma`?"),
        ("zoom.frames=many", "`zoom.frames` must be a whole number (2 to 1000000), not \"many\""),
        ("zoom.frames=-3", "`zoom.frames` must be a whole number (2 to 1000000), not -3"),
        ("zoom.levels=[3,3]", "`zoom.levels` must rise"),
        ("env.size=[64]", "`env.size` must be a list of 2 items, each a whole number (16 to 1024)"),
        ("env.moves=[12]", "`env.moves` must list actions from 0 to 11"),
        ("stage=trainagent", "did you mean `train-agent`?"),
        ("task=harvest_logs", "did you mean `harvest_log`?"),
        ("tasks.harvest_log.target=sheep", "tool = \"shears\""),
        ("tasks.new.limit=5", "`tasks.new`: missing field `prompt`"),
        ("prompt=Slay the dragon", "names nothing that the `mini` scorer knows"),
        ("collect.steps=100", "needs 600 steps, and `collect` has 100"),
        ("relabel.size=20", "must be 16, 32, 64 or 128"),
        ("train-agent.learning.draws.rewarded=0.9", "must add up to at most 1"),
        ("use.fuze=abcd", "did you mean `use.fuse`?"),
        ("use.fuse=1234e5", "use.fuse: no artifact `1234e5`"),
        ("scorer.model=weights/mineclip_attn.pth", "there is no file or folder `weights/mineclip_attn.pth`"),
        ("scorer.model=cut.pth", "it may be truncated"),
        ("scorer.model=empty", "config.json"),
        (&tiny, "is not a MineCLIP checkpoint: tensor `clip_model.vision_model.conv1.weight`"),
        (&theirs, "tensor `_wm.encoder._mlp"),
        ("--device=cuda:99", "--device cuda"),
    ] {
        let extra = if setting == theirs { "train-agent.model.reward_layers=1" } else { "seed=0" };
        let message = lab.error(&["run", "smoke", setting, extra]);
        assert!(message.contains(expected), "{setting}: {message}");
        assert!(!lab.path("data/artifacts").exists(), "{setting} was found only after a stage ran");
    }
}

#[test]
fn an_artifact_of_another_stage_or_a_later_format_is_refused() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    assert!(
        lab.error(&["run", "smoke", &format!("use.fuse={}", run.id("zoom"))])
            .contains("is an artifact of `zoom`, not of `fuse`")
    );
    let header = run.folder("fuse").join("artifact.json");
    fs::remove_file(&header).unwrap();
    fs::write(header, r#"{"format": 2, "name": "fuse"}"#).unwrap();
    assert!(lab.error(&["show", run.id("fuse")]).contains("format version 2"));
}

#[test]
fn a_nan_stops_training_at_the_last_good_round() {
    let lab = Lab::after_smoke();
    let settings = ["train-agent.learning.model_rate=1e30", "train-agent.pretrain=0"];
    assert!(lab.error(&[&["run", "smoke"], &settings[..]].concat()).contains("is not finite in round 1"));
    assert!(
        lab.status(&settings)
            .field("train-agent", "reason")
            .ends_with("(1 of 2 rounds and 1 of 3 checkpoints cached)")
    );
    assert_eq!(fs::read_dir(lab.path("data/tmp")).unwrap().count(), 0);
}

#[test]
fn a_run_that_cannot_fit_is_refused_with_its_needs() {
    let lab = Lab::empty();
    let huge = [
        "train-agent.steps=100_000_000",
        "train-agent.round=100_000",
        "train-agent.replay_mb=4_000_000",
        "relabel.size=128",
    ];
    assert!(
        lab.json(&[&["status", "smoke"], &huge[..]].concat())["needs"]["memory"].as_u64()
            >= Some(4_000_000_000_000)
    );
    let message = lab.error(&[&["run", "smoke"], &huge[..]].concat());
    assert!(
        message.contains("needs about 4.92 TB of disk") && message.contains("would not fit"),
        "{message}"
    );
    assert!(!lab.path("data/artifacts").exists());
}
