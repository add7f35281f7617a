//! `name`, `verify` and `gc`, and stores of other versions.

use std::fs;
use std::process::Command;

use lsi_engine::Store;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::{Lab, TESTS, files_under, overwrite};

#[test]
fn any_changed_missing_or_cut_byte_is_found() {
    let lab = Lab::tiny();
    lab.run(&["tiny.toml"]);
    let (store, files) = (Store::open(&lab.path("data")).unwrap(), files_under(&lab.path("data/artifacts")));
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for trial in 0..600 {
        let file = files.choose(&mut rng).unwrap();
        let (before, folder) =
            (fs::read(file).unwrap(), file.strip_prefix(lab.path("data/artifacts")).unwrap());
        let (id, at) = (
            store.resolve(folder.iter().next().unwrap().to_str().unwrap()).unwrap(),
            rng.random_range(0..before.len()),
        );
        match trial % 6 {
            0 => fs::rename(file, lab.path("away")).unwrap(),
            1 => overwrite(file, |bytes| bytes.truncate(at)),
            _ => overwrite(file, |bytes| bytes[at] ^= 1 << rng.random_range(0..8)),
        }
        assert!(store.damage_of(&id).is_some(), "trial {trial}: byte {at} of {}", file.display());
        fs::rename(lab.path("away"), file).ok();
        overwrite(file, |bytes| *bytes = before);
    }
    lab.text(&["verify"]);
}

#[test]
fn a_run_refuses_a_damaged_input_and_mending_remakes_it() {
    let lab = Lab::after_smoke();
    let first = lab.run(&[]);
    overwrite(&first.folder("fuse").join("labels.zarr/c/1/0/0"), |bytes| bytes[50] ^= 1);
    let (settings, unets) = (["stage=train-unet", "train-unet.updates=5"], lab.count("train-unet"));
    let refusal = lab.error(&[&["run", "smoke"], &settings[..]].concat());
    assert!(
        refusal.contains("is damaged: labels.zarr/c/1/0/0 has changed")
            && refusal.contains("lsi verify --mend"),
        "{refusal}"
    );
    assert!(lab.error(&["push", "remote", first.id("fuse")]).contains("is damaged"));
    assert_eq!(lab.count("train-unet"), unets);

    assert!(lab.error(&["verify"]).contains("lsi verify --mend"));
    lab.text(&["verify", first.id("zoom")]);
    lab.text(&["verify", "--mend"]);
    let again = lab.run(&settings);
    assert_eq!((again.not_cached().as_str(), again.id("fuse")), ("fuse train-unet", first.id("fuse")));
    lab.text(&["verify"]);
}

#[test]
fn gc_deletes_only_when_told_and_keeps_what_is_named_or_finished() {
    let lab = Lab::after_smoke();
    let (whole, [kept, lost]) =
        (lab.run(&[]), ["prompt=water", "prompt=sand"].map(|prompt| lab.run(&[prompt, "stage=fuse"])));
    lab.text(&["name", kept.id("fuse"), "water-labels"]);
    fs::create_dir(lab.path("data/tmp/0123")).unwrap();
    lab.write("data/tmp/0123/half", "left by a killed run");
    let on_disk = || {
        let files = files_under(&lab.path("data")).into_iter().map(|file| file.metadata().unwrap());
        let sizes: std::collections::BTreeMap<_, _> =
            files.map(|file| (std::os::unix::fs::MetadataExt::ino(&file), file.len())).collect();
        sizes.into_values().sum::<u64>()
    };
    let (before, listed) = (on_disk(), lab.json(&["gc"]));
    assert!(on_disk() == before && lost.folder("fuse").exists());
    assert_eq!(lab.json(&["gc", "--delete"])["garbage"], listed["garbage"]);
    assert_eq!(before - on_disk(), listed["bytes"]);
    assert!(!lost.folder("fuse").exists() && !lab.path("data/tmp/0123").exists());
    assert!(
        [&whole, &kept]
            .iter()
            .flat_map(|run| &run.0)
            .all(|stage| fs::exists(stage["path"].as_str().unwrap()).unwrap())
    );

    lab.text(&["verify"]);
    assert_eq!(
        lab.run(&["train-agent.steps=600"]).field("train-agent", "reason"),
        "train-agent.steps: 400 -> 600 (2 of 3 rounds and 3 of 4 checkpoints cached)"
    );
    assert_eq!(lab.run(&["prompt=sand", "stage=fuse"]).id("fuse"), lost.id("fuse"));
}

#[test]
fn a_name_serves_as_an_id_and_is_never_moved_quietly() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[]);
    lab.text(&["name", run.id("fuse"), "labels"]);
    assert_eq!(lab.run(&["use.fuse=labels", "fuse.crops=1"]).id("evaluate"), run.id("evaluate"));
    assert!(lab.error(&["name", run.id("zoom"), "labels"]).contains("already names"));
    for name in ["../up", "a/b", "", "beef", "two words"] {
        assert!(lab.error(&["name", run.id("zoom"), name]).contains("cannot be a name"), "{name}");
    }
    lab.text(&["name", "--remove", "labels"]);
    assert_eq!(lab.json(&["name", run.id("zoom"), "labels"])["id"], run.id("zoom"));
}

/// Every later release must pass this with the same file.
#[test]
fn a_store_of_format_1_opens_whole() {
    let (lab, other) = (Lab::tiny(), Lab::tiny());
    let unpacked = Command::new("tar")
        .arg("xzf")
        .arg(format!("{TESTS}/stores/format-1.tar.gz"))
        .current_dir(lab.path(""))
        .status();
    assert!(unpacked.unwrap().success());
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
