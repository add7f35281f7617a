//! `lsi import`, and runs that adopt what it made.

use std::fs;
use std::path::Path;

use lsi_artifacts::episodes::FRAMES;
use lsi_artifacts::pairs::Pairs;
use serde_json::Value;

use crate::support::{Lab, TESTS};

const EPISODE: &str = "20250101T000000-af63ac4c86019afc088e7b07b539b883-20.npz";

fn container(name: &str) -> String {
    format!("{TESTS}/parity/vectors/containers/{name}")
}

fn with_files(lab: Lab) -> Lab {
    lab.python("make_imports.py", &[Path::new(&container(EPISODE))]);
    lab
}

fn text<'a>(imported: &'a Value, field: &str) -> &'a str {
    imported[field].as_str().unwrap()
}

#[test]
fn screenshots_of_every_kind_are_labelled_and_train_an_agent() {
    let lab = with_files(Lab::after_smoke());
    let imported = lab.json(&["import", "shots", "smoke"]);
    let frames = FRAMES.open(Path::new(text(&imported, "path"))).unwrap();
    assert_eq!(frames.rows(), 5);
    assert!(frames.read(0..5).unwrap().iter().all(|byte| byte.abs_diff(100) <= 1));

    let run = lab.run(&[text(&imported, "use")]);
    assert_eq!((&run.summary("zoom")["frames"], &run.summary("relabel")["steps"]), (&5.into(), &400.into()));
    assert_eq!(lab.json(&["import", "shots", "smoke"]), imported);

    lab.write("shots/f.png", "cut off");
    assert!(lab.error(&["import", "shots"]).contains("shots/f.png"));
}

#[test]
fn their_episode_keeps_its_pictures_and_pairs_and_trains_an_agent_offline() {
    let lab = Lab::empty();
    let imported = lab.json(&["import", &container(EPISODE)]);
    let pairs = Pairs::read(Path::new(text(&imported, "path"))).unwrap();
    let listing: Value = lsi_artifacts::files::read_json(Path::new(&container("episode.json"))).unwrap();
    let theirs = |name: &str| {
        listing["arrays"].as_array().unwrap().iter().find(|row| row[0] == name).unwrap()[3].as_f64().unwrap()
    };
    let sum = |rows: Vec<&Vec<u8>>| rows.into_iter().flatten().map(|byte| f64::from(*byte)).sum::<f64>();
    for (views, frames, maps) in
        [(&pairs.views, "image", "heatmap"), (&pairs.zoomed, "zoomed_image", "heatmap_on_zoomed")]
    {
        assert_eq!(sum(views.frames.iter().map(|frame| &frame.pixels).collect()), theirs(frames));
        assert_eq!(sum(views.maps.iter().collect()), theirs(maps));
    }
    assert_eq!(
        pairs.jumps.iter().map(|pair| (pair.step, pair.interval)).collect::<Vec<_>>(),
        [(2, Some(11)), (3, None), (6, None), (14, None)]
    );
    assert!((f64::from(pairs.jumps[0].intrinsic_between) - theirs("accumulated_reward")).abs() < 1e-6);

    // The scorer's file is missing, and offline training has no need of it.
    let offline = format!("train-agent.offline={}", text(&imported, "id"));
    let run = lab.run(&[text(&imported, "use"), &offline, "stage=train-agent", "scorer.model=missing.pth"]);
    assert_eq!(
        (run.not_cached().as_str(), &run.summary("train-agent")["updates"]),
        ("train-agent", &12.into())
    );
}

#[test]
fn success_ends_an_imported_episode_and_closes_its_jumps() {
    let lab = with_files(Lab::empty());
    let pairs = Pairs::read(Path::new(text(&lab.json(&["import", "episodes"]), "path"))).unwrap();
    assert_eq!(
        pairs.steps.iter().map(|step| step.episode).collect::<Vec<_>>(),
        [vec![0; 17], vec![1; 3]].concat()
    );
    let last = &pairs.jumps[3];
    assert_eq!(
        (last.step, last.interval, last.reward, last.reward_between, last.is_terminal),
        (14, Some(2), 1.0, 0.0, true)
    );
    assert!(
        lab.error(&["import", "misshapen"])
            .contains("short.npz: `heatmap` has shape [5, 64, 64], and [20, 64, 64] is expected")
    );
}

#[test]
fn their_agent_is_evaluated_with_no_sizes_given() {
    let lab = Lab::after_smoke();
    let run = lab.run(&[text(&lab.json(&["import", &container("latest.pt")]), "use")]);
    assert_eq!(run.not_cached(), "evaluate");
}

#[test]
fn a_damaged_or_foreign_checkpoint_is_refused() {
    let lab = Lab::empty();
    lab.write("cut.pt", &fs::read(container("latest.pt")).unwrap()[..800_000]);
    lab.write("cut.npz", &fs::read(container(EPISODE)).unwrap()[..100_000]);
    assert!(lab.error(&["import", "cut.pt"]).contains("it may be truncated"));
    assert!(lab.error(&["import", "cut.npz"]).contains("not a whole .npz archive"));
    assert!(
        lab.error(&["import", &container("mineclip_tiny.pth")]).contains("and [768, 3, 16, 16] is expected")
    );
    let theirs = format!("train-unet.init={}", container("latest.pt"));
    assert!(
        lab.error(&["run", "smoke", "train-unet.model=swin", &theirs])
            .contains("`swin_unet.patch_embed.proj.weight` of shape [96, 3, 4, 4] is missing")
    );
    assert_eq!(lab.json(&["ls", "--all"])["artifacts"], serde_json::json!([]));
}
