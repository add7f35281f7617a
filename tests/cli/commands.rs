//! `path`, `config`, `ls`, `show` and `map`, and the files that a run leaves.

use std::fs;

use lsi_artifacts::episodes::FRAMES;
use lsi_vision::picture;

use crate::support::{Lab, TESTS};

#[test]
fn every_artifact_opens_in_pyarrow_and_zarr() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    let seen =
        lab.python("read_store.py", &[&lab.path("data"), run.folder("collect"), run.folder("relabel")]);
    let stages: Vec<&str> = run.0.iter().map(|stage| stage["name"].as_str().unwrap()).collect();
    stages.iter().for_each(|stage| assert!(seen["opened"][stage].as_u64() >= Some(1), "{stage}"));
    let pixels = FRAMES.open(run.folder("collect")).unwrap().read(0..600).unwrap();
    assert_eq!(seen["pixel_sum"], pixels.iter().map(|byte| u64::from(*byte)).sum::<u64>());
    assert_eq!(seen["jump_pairs"], run.summary("relabel")["jump_pairs"]);
}

#[test]
fn an_evaluation_has_its_summary_curve_and_animation() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    // No tree is near enough to cut in 120 ticks of flailing, and a failure counts as the limit.
    let summary = run.summary("evaluate");
    let figure = |name: &str| summary[name].as_f64().unwrap();
    assert_eq!(
        ["episodes", "success_rate", "random_success_rate", "mean_steps"].map(figure),
        [4.0, 0.0, 0.0, 120.0]
    );
    // Wilson's bound for 0 of 4 is z^2 / (4 + z^2).
    assert!((summary["success_ci95"][1].as_f64().unwrap() - 0.4899).abs() < 1e-4);
    assert!(
        fs::read_to_string(run.folder("evaluate").join("learning-curve.svg"))
            .unwrap()
            .contains("random policy")
    );
    assert_eq!(picture::load(&run.folder("evaluate").join("agent.gif")).unwrap().size.height, 192);
}

#[test]
fn path_ls_and_show_lead_to_the_same_artifact() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    assert_eq!(lab.text(&["path", "smoke", "stage=fuse"]).trim(), run.field("fuse", "path"));
    assert!(
        lab.error(&["path", "smoke", "stage=fuse", "fuse.crops=1"])
            .contains("fuse is not in the store: fuse.crops: 3 -> 1")
    );
    assert_eq!(lab.text(&["ls"]).lines().count(), 11);
    let shown = lab.json(&["show", &run.id("relabel")[..6]]);
    assert_eq!(shown["provenance"]["lineage"]["fuse"], run.id("fuse"));
    assert_eq!(shown["summary"]["steps"], 400);
    assert!(fs::metadata(run.folder("relabel").join("steps.parquet")).unwrap().permissions().readonly());
}

#[test]
fn config_prints_a_manifest_that_remakes_the_run() {
    let lab = Lab::after_smoke();
    lab.write("resolved.toml", lab.text(&["config", "smoke", "train-agent.seed=0"]));
    let plan = lab.json(&["status", "resolved.toml"]);
    assert!(plan["stages"].as_array().unwrap().iter().all(|stage| stage["state"] == "cached"));
    let settings = lab.json(&["config"]);
    assert!(settings["settings"].as_array().unwrap().iter().all(|setting| setting["meaning"] != ""));
}

/// Tuning `quick` must not move `paper`. After a deliberate change, write the new lines to the file.
#[test]
fn the_paper_manifest_holds_still() {
    let config = Lab::empty().text(&["config", "paper"]);
    let lines = config.lines().filter(|line| {
        !line.is_empty()
            && !line.starts_with('#')
            && !line.starts_with("scorer.mini")
            && !line.starts_with("resources.")
    });
    let values: String = lines.map(|line| format!("{}\n", line.split("  # from").next().unwrap())).collect();
    assert_eq!(values, fs::read_to_string(format!("{TESTS}/cli/paper.snapshot")).unwrap());
}

#[test]
fn map_gives_a_collected_frame_the_label_that_fuse_gave_it() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    fs::create_dir(lab.path("other")).unwrap();
    let frames = FRAMES.open(run.folder("zoom")).unwrap().frames(0..2).unwrap();
    picture::save(&frames[0], &lab.path("shot.PNG")).unwrap();
    picture::save(&frames[1], &lab.path("other/shot.png")).unwrap();

    let found = lab.json(&["map", "shot.PNG", "other/shot.png", "smoke"]);
    let labels = lsi_artifacts::labels::LABELS.open(run.folder("fuse")).unwrap().planes(0..2).unwrap();
    for (found, label) in found["images"].as_array().unwrap().iter().zip(labels) {
        assert_eq!((&found["peak_x"], &found["peak_y"]), (&label.peak().0.into(), &label.peak().1.into()));
    }
    assert_eq!(fs::read_dir(lab.path("maps")).unwrap().count(), 2);
    assert!(lab.json(&["map", "--unet", "shot.PNG", "smoke"])["images"][0]["decision"].is_string());

    lab.write("text.png", "not a picture");
    assert!(lab.error(&["map", "text.png", "smoke"]).contains("cannot read the picture text.png"));
}

#[test]
fn a_manifest_defines_a_new_task() {
    let lab = Lab::empty();
    lab.write("quarry.toml", "task = 'quarry'\n[tasks.quarry]\nprompt = 'Mine stone'\ntarget = 'stone'\ntool = 'pickaxe'\nlimit = 50\ndistance = [2, 6]\n");
    assert_eq!(lab.json(&["check-env", "quarry.toml"])["step_limit"], 50);
    assert!(lab.run(&["quarry.toml", "stage=collect"]).summary("collect")["successes"].as_u64() > Some(0));
}

#[test]
fn the_fast_scan_gives_nearly_the_exact_labels() {
    let (lab, levels) = (Lab::after_smoke(), "zoom.levels=[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]");
    let [fast, exact] = ["zoom.crops=144", "zoom.crops=0"].map(|crops| {
        let run = lab.run(&["stage=fuse", "zoom.frames=10", levels, crops]);
        let labels = lsi_artifacts::labels::LABELS.open(run.folder("fuse")).unwrap().read(0..10).unwrap();
        (run.summary("zoom")["crops_per_frame"].as_u64().unwrap(), tch::Tensor::from_slice(&labels))
    });
    assert!(fast.0 == 144 && exact.0 > 1000);
    let correlation = tch::Tensor::stack(&[fast.1, exact.1], 0).corrcoef().double_value(&[0, 1]);
    assert!(correlation > 0.95, "{correlation}");
}

#[test]
fn a_benchmark_prints_its_figures_and_completions_know_the_commands() {
    let lab = Lab::empty();
    for name in ["world", "update-quick"] {
        let report = lab.json(&["bench", name, "--repeats=1"]);
        assert!(
            report["name"] == name
                && report["seconds"].as_f64() > Some(0.0)
                && report["peak_bytes"].as_u64() > Some(1 << 20)
        );
    }
    assert!(
        ["bash", "zsh", "fish"].iter().all(|shell| lab.text(&["completions", shell]).contains("no-lineage"))
    );
}
