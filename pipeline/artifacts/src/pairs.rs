//! Labelled episodes: what `relabel` and every training round write, and the world model learns from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use lsi_vision::{Frame, Rect, Size, picture};
use serde::{Deserialize, Serialize};

use crate::array::Field;
use crate::episodes::{EpisodeHash, FRAMES, Step};
use crate::extras::Extras;
use crate::files;
use crate::table::{self, Row};

/// `[step, side, side]`, 255 for a map of 1.
pub const MAPS: Field<u8> = Field::new("maps.zarr");
/// `[jump pair, side, side, RGB]`
pub const ZOOMED_FRAMES: Field<u8> = Field::new("zoomed_frames.zarr");
/// `[jump pair, side, side]`
pub const ZOOMED_MAPS: Field<u8> = Field::new("zoomed_maps.zarr");
const SHARD_ROWS: usize = 1024;

/// How far a step came towards being a jump. Those before `OffCentre` name the rule that refused it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Imported episodes do not say why a step is no pair, and those without labels have no pairs.
    #[default]
    Unknown,
    BelowThreshold,
    /// With a zoom box, the step was the last of its episode.
    NoRegion,
    NoGain,
    /// By a reviewer.
    Rejected,
    /// A jump pair without the jump flag.
    OffCentre,
    Jump,
}

impl Decision {
    pub fn is_pair(self) -> bool {
        matches!(self, Self::OffCentre | Self::Jump)
    }
}

/// The figures behind one step's intrinsic reward and jump decision.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub episode: u32,
    pub step: u32,
    pub decision: Decision,
    pub intrinsic: f32,
    /// What closes jump pairs: the Gaussian score plus the scorer's, scaled.
    pub score: f32,
    pub gaussian_score: f32,
    pub clip_score: Option<f32>,
    pub kurtosis: f32,
    pub jump_score: f32,
    pub threshold: f32,
    /// The zoom box, as shares of the frame's sides.
    pub x0: Option<f32>,
    pub y0: Option<f32>,
    pub x1: Option<f32>,
    pub y1: Option<f32>,
    pub zoomed_gaussian_score: Option<f32>,
    /// What the zoomed frame has to score to make a pair.
    pub needed_gaussian_score: f32,
}

impl Evidence {
    pub fn zoom_box(&self) -> Option<[f32; 4]> {
        Some([self.x0?, self.y0?, self.x1?, self.y1?])
    }

    /// The zoom box in a picture of `size`.
    pub fn zoom_rect(&self, size: Size) -> Option<Rect> {
        let [x0, y0, x1, y1] = self.zoom_box()?;
        let near = |share: f32, side: usize| ((share * side as f32) as usize).min(side - 1);
        let (x0, y0) = (near(x0, size.width), near(y0, size.height));
        let far = |share: f32, near: usize, side: usize| {
            ((share * side as f32).ceil() as usize).clamp(near + 1, side)
        };
        Some(Rect { x0, y0, x1: far(x1, x0, size.width), y1: far(y1, y0, size.height) })
    }
}

impl Row for Evidence {
    const FILE: &'static str = "evidence.parquet";
}

/// A step from `row` to the next row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShortPair {
    pub episode: u32,
    pub step: u32,
    pub row: u32,
    /// Unset where it takes more than one integer.
    pub action: Option<u32>,
    pub reward: f32,
    pub intrinsic: f32,
    pub is_terminal: bool,
}

impl Row for ShortPair {
    const FILE: &'static str = "short_pairs.parquet";
}

/// A jump from `row` to the zoomed frame that has this pair's position in the table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JumpPair {
    pub pair_id: String,
    pub episode: u32,
    pub step: u32,
    pub row: u32,
    /// The jump flag.
    pub is_jump: bool,
    /// The score that the real trajectory has to pass.
    pub target_score: f32,
    /// Steps until it did. Unset if it never did.
    pub interval: Option<u32>,
    /// Discounted means over the steps strictly between the two ends.
    pub reward_between: f32,
    pub intrinsic_between: f32,
    /// What arriving pays, and whether the episode ends there.
    pub reward: f32,
    pub intrinsic: f32,
    pub is_terminal: bool,
    /// How much the zoomed frame differs from the one reached, from 0 to 1. It is filled in on writing.
    pub mismatch: Option<f32>,
}

impl Row for JumpPair {
    const FILE: &'static str = "jump_pairs.parquet";
}

/// The letter keeps spreadsheets from reading an id as a number.
pub fn pair_id(episode: &EpisodeHash, step: u32) -> String {
    let hash = blake3::Hasher::new().update(episode.as_bytes()).update(&step.to_le_bytes()).finalize();
    format!("p{}", &hash.to_hex()[..16])
}

/// Where a `train-agent` artifact keeps its sets of pairs.
pub const ROUNDS: &str = "rounds";

/// The sets of pairs in an artifact: itself, or each of its rounds.
pub fn pair_sets(artifact: &Path) -> Result<Vec<PathBuf>> {
    if !artifact.join(ROUNDS).is_dir() {
        return Ok(vec![artifact.to_owned()]);
    }
    let mut sets =
        artifact.join(ROUNDS).read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sets.sort();
    Ok(sets)
}

/// Holds the ids that verdicts have taken out of a set of pairs.
pub const REJECTED: &str = "rejected.json";

/// The ids that verdicts have taken out of a set of pairs.
pub fn dropped_ids(set: &Path) -> Result<BTreeSet<String>> {
    let path = set.join(REJECTED);
    if path.exists() { files::read_json(&path) } else { Ok(BTreeSet::new()) }
}

/// Fails if a pair reaches past the steps of its set.
pub fn check_rows(set: &Path, jumps: &[JumpPair], steps: usize) -> Result<()> {
    for JumpPair { pair_id, row, interval, .. } in jumps {
        let end = *row as usize + interval.unwrap_or(0) as usize;
        ensure!(
            end < steps,
            "{}: pair {pair_id} reaches row {end}, and there are {steps} steps",
            set.join(JumpPair::FILE).display()
        );
    }
    Ok(())
}

/// Frames with their maps, at the size at which the agent sees them.
#[derive(Clone, Debug, Default)]
pub struct Views {
    pub frames: Vec<Frame>,
    pub maps: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub steps: Vec<Step>,
    pub extras: Extras,
    pub evidence: Vec<Evidence>,
    pub views: Views,
    pub jumps: Vec<JumpPair>,
    pub zoomed: Views,
}

/// How many of each a set of pairs holds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Counts {
    pub steps: usize,
    pub episodes: usize,
    pub successes: usize,
    pub jump_pairs: usize,
    pub closed_pairs: usize,
    pub jump_flags: usize,
    pub mean_interval: Option<f64>,
    pub mean_gaussian_score: f64,
}

impl Pairs {
    pub fn counts(&self) -> Counts {
        let intervals: Vec<f64> = self.jumps.iter().filter_map(|pair| pair.interval.map(f64::from)).collect();
        let gaussian: f64 = self.evidence.iter().map(|step| f64::from(step.gaussian_score)).sum();
        Counts {
            steps: self.steps.len(),
            episodes: self.steps.iter().filter(|step| step.is_first).count(),
            successes: self.steps.iter().filter(|step| step.is_success).count(),
            jump_pairs: self.jumps.len(),
            closed_pairs: intervals.len(),
            jump_flags: self.jumps.iter().filter(|pair| pair.is_jump).count(),
            mean_interval: (!intervals.is_empty())
                .then(|| intervals.iter().sum::<f64>() / intervals.len() as f64),
            mean_gaussian_score: gaussian / self.steps.len().max(1) as f64,
        }
    }

    pub fn write(&self, folder: &Path, size: Size) -> Result<()> {
        table::write(folder, &self.steps)?;
        self.extras.write(folder, self.steps.len(), SHARD_ROWS)?;
        table::write(folder, &self.evidence)?;
        table::write(folder, &self.short_pairs())?;
        table::write(folder, &self.measured_jumps())?;
        for (views, frames, maps) in [(&self.views, FRAMES, MAPS), (&self.zoomed, ZOOMED_FRAMES, ZOOMED_MAPS)]
        {
            frames.write_frames(folder, size, SHARD_ROWS, &views.frames)?;
            maps.write_masks(folder, size, SHARD_ROWS, &views.maps)?;
        }
        Ok(())
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let (steps, jumps): (Vec<Step>, Vec<JumpPair>) = (table::read(folder)?, table::read(folder)?);
        check_rows(folder, &jumps, steps.len())?;
        let views = |frames: Field<u8>, maps: Field<u8>, rows: usize| {
            anyhow::Ok(Views {
                frames: frames.open(folder)?.frames(0..rows)?,
                maps: maps.open(folder)?.read_rows(0..rows)?,
            })
        };
        Ok(Self {
            extras: Extras::read(folder, 0..steps.len())?,
            evidence: table::read(folder)?,
            views: views(FRAMES, MAPS, steps.len())?,
            zoomed: views(ZOOMED_FRAMES, ZOOMED_MAPS, jumps.len())?,
            steps,
            jumps,
        })
    }

    /// Drops these pairs, and with them their jump flags. Returns the ids that were here.
    pub fn reject(&mut self, ids: &BTreeSet<String>) -> Vec<String> {
        let (jumps, zoomed, mut dropped) =
            (std::mem::take(&mut self.jumps), std::mem::take(&mut self.zoomed), Vec::new());
        for ((pair, frame), map) in jumps.into_iter().zip(zoomed.frames).zip(zoomed.maps) {
            if ids.contains(&pair.pair_id) {
                self.evidence[pair.row as usize].decision = Decision::Rejected;
                dropped.push(pair.pair_id);
            } else {
                self.jumps.push(pair);
                self.zoomed.frames.push(frame);
                self.zoomed.maps.push(map);
            }
        }
        dropped
    }

    /// Thumbnails are compared, because the two pictures never line up.
    fn measured_jumps(&self) -> Vec<JumpPair> {
        let measure = |(pair, zoomed): (&JumpPair, &Frame)| {
            let mismatch = pair.interval.map(|interval| {
                let [a, b] = [zoomed, &self.views.frames[(pair.row + interval) as usize]]
                    .map(|frame| picture::resampled(frame, Size::square(4)).pixels);
                a.iter().zip(&b).map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / (255 * a.len()) as f32
            });
            JumpPair { mismatch, ..pair.clone() }
        };
        self.jumps.iter().zip(&self.zoomed.frames).map(measure).collect()
    }

    fn short_pairs(&self) -> Vec<ShortPair> {
        let arrivals = self.steps.iter().zip(&self.evidence).skip(1).zip(0..);
        arrivals
            .filter(|((to, _), _)| !to.is_first)
            .map(|((to, evidence), row)| ShortPair {
                action: to.action,
                episode: to.episode,
                step: to.step - 1,
                row,
                reward: to.reward,
                intrinsic: evidence.intrinsic,
                is_terminal: to.is_terminal,
            })
            .collect()
    }
}
