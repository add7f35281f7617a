//! The authors' episodes stand for `relabel`. Their maps, flags and scores are kept, and their
//! jumps are closed again by our rules.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lsi_artifacts::episodes::{Episode, Step};
use lsi_artifacts::files;
use lsi_artifacts::pairs::{Decision, Evidence, Pairs, Views};
use lsi_artifacts::spaces::{SPACES, Spaces};
use lsi_engine::Node;
use lsi_relabel::centre::Centre;
use lsi_relabel::jump::Thresholds;
use lsi_relabel::pairing::{Opening, Trajectory};
use lsi_relabel::{Rules, write_pairs};
use lsi_train_agent::AUTHORS_REWARD;
use lsi_vision::{Frame, Plane, Size};

use super::npz::Archive;

const SIZE: Size = Size::square(64);
const ACTIONS: usize = 12;

pub fn node(episodes: Vec<PathBuf>, limit: u32, rules: Rules) -> Node {
    let (paths, own, count) = (episodes.clone(), rules.clone(), episodes.len());
    let node = Node::new("relabel", move |job| {
        let (mut pairs, mut thresholds) = (Pairs::default(), Thresholds::default());
        for path in &paths {
            append(path, &own, &mut pairs, &mut thresholds).with_context(|| path.display().to_string())?;
            job.advance(1);
        }
        files::write_json(&job.out().join(SPACES), &Spaces::discrete(ACTIONS, limit))?;
        write_pairs(job.out(), &pairs, &own, Some(&thresholds))
    });
    node.files("import", episodes).param("relabel", rules).param("env.limit", limit).amount(count, "episodes")
}

fn read_views(archive: &mut Archive, [frames, maps]: [&str; 2], rows: usize) -> Result<Views> {
    let bytes = |values: &[f32]| values.iter().map(|value| *value as u8).collect::<Vec<u8>>();
    let (frames, maps) = (
        archive.read(frames, &[rows, SIZE.height, SIZE.width, 3])?,
        archive.read(maps, &[rows, SIZE.height, SIZE.width])?,
    );
    Ok(Views {
        frames: frames
            .chunks(3 * SIZE.area())
            .map(|pixels| Frame { size: SIZE, pixels: bytes(pixels) })
            .collect(),
        maps: maps.chunks(SIZE.area()).map(bytes).collect(),
    })
}

/// Their episodes can run on past success, where ours end. Those rows become an episode of their own.
fn read_steps(archive: &mut Archive, rows: usize, mut episode: u32) -> Result<Vec<Step>> {
    let (rewards, terminal, success) = (
        archive.read("reward", &[rows])?,
        archive.read("is_terminal", &[rows])?,
        archive.read("success", &[rows])?,
    );
    let (actions, first_success) =
        (archive.read("action", &[rows, ACTIONS])?, success.iter().position(|flag| *flag > 0.0));
    let mut steps: Vec<Step> = Vec::new();
    for (row, one_hot) in actions.chunks(ACTIONS).enumerate() {
        let step = steps.last().filter(|before| !before.is_last).map_or(0, |before| before.step + 1);
        episode += u32::from(row > 0 && step == 0);
        let action = (step > 0)
            .then(|| {
                one_hot.iter().position(|on| *on > 0.5).with_context(|| format!("row {row} has no action"))
            })
            .transpose()?;
        let is_success = first_success == Some(row);
        let is_terminal = is_success || terminal[row] > 0.0;
        steps.push(Step {
            episode,
            step,
            tick: step,
            action: action.map(|action| action as u32),
            reward: rewards[row] / AUTHORS_REWARD,
            is_first: step == 0,
            is_last: is_terminal || row + 1 == rows,
            is_terminal,
            is_success,
        });
    }
    Ok(steps)
}

fn append(path: &Path, rules: &Rules, pairs: &mut Pairs, thresholds: &mut Thresholds) -> Result<()> {
    let mut archive = Archive::open(path)?;
    let rows = archive.shape("reward")?.first().copied().unwrap_or(0);
    ensure!(rows > 0, "it has no steps");
    let steps = read_steps(&mut archive, rows, pairs.steps.last().map_or(0, |last| last.episode + 1))?;
    let (views, zoomed) = (
        read_views(&mut archive, ["image", "heatmap"], rows)?,
        read_views(&mut archive, ["zoomed_image", "heatmap_on_zoomed"], rows)?,
    );
    let mut column = |name: &str| archive.read(name, &[rows]);
    let (is_zoomed, is_jump, scores, targets) =
        (column("is_zoomed")?, column("jump")?, column("score")?, column("score_on_zoomed")?);
    let (intrinsic, zoomed_intrinsic) = (column("intrinsic")?, column("intrinsic_on_zoomed")?);

    let (centre, mut start) = (Centre::new(SIZE), 0);
    for steps in steps.split_inclusive(|step| step.is_last) {
        let range = start..start + steps.len();
        let hash = Episode {
            steps: steps.to_vec(),
            frames: views.frames[range.clone()].to_vec(),
            ..Episode::default()
        }
        .content_hash();
        let trajectory =
            Trajectory { steps, scores: &scores[range.clone()], intrinsic: &intrinsic[range.clone()] };
        for (row, step) in range.clone().zip(steps) {
            let decision = match (is_zoomed[row] > 0.0 && !step.is_last, is_jump[row] > 0.0) {
                (false, _) => Decision::Unknown,
                (true, false) => Decision::OffCentre,
                (true, true) => Decision::Jump,
            };
            // Their files keep no thresholds. These come from the stored maps, for online rounds to carry on from.
            let map = Plane::from_bytes(SIZE, &views.maps[row]);
            let facts = thresholds.observe(&map, &centre).evidence(step, None, SIZE);
            pairs.evidence.push(Evidence {
                decision,
                intrinsic: intrinsic[row],
                score: scores[row],
                ..facts
            });
            if decision.is_pair() {
                let opening = Opening {
                    row: row - start,
                    is_jump: decision == Decision::Jump,
                    target_score: targets[row],
                    intrinsic: zoomed_intrinsic[row],
                };
                pairs.jumps.push(trajectory.pair(opening, &hash, pairs.steps.len(), rules));
                pairs.zoomed.frames.push(zoomed.frames[row].clone());
                pairs.zoomed.maps.push(zoomed.maps[row].clone());
            }
        }
        pairs.steps.extend(steps);
        start = range.end;
    }
    pairs.views.frames.extend(views.frames);
    pairs.views.maps.extend(views.maps);
    Ok(())
}
