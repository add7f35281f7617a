//! Automatic checks, which put the pairs most worth a look first.

use std::path::Path;

use anyhow::Result;
use lsi_artifacts::episodes::TRUTH;
use lsi_artifacts::pairs::{Decision, Evidence, JumpPair};
use lsi_vision::{Rect, Size};
use serde::{Deserialize, Serialize};

use crate::labelling::Set;

/// Under this jump score a map has no peak to speak of.
const FLAT_JUMP_SCORE: f32 = 0.05;
/// The mean difference of two thumbnails, from 0 to 1, above which they show different things.
const UNLIKE: f32 = 0.15;
const SAME_BOX: f32 = 0.01;
const LEAST_SCORE_DEVIATION: f64 = 0.005;

/// From the least to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Suspicion {
    NearDuplicate,
    NeverReached,
    OutlyingInterval,
    IntervalOfOne,
    UnlikeWhatWasReached,
    FlatMap,
}

pub struct Checks {
    /// Tukey's upper fence of all intervals.
    longest_usual: u32,
}

impl Checks {
    pub fn new(sets: &[Set]) -> Self {
        let mut intervals: Vec<u32> =
            sets.iter().flat_map(|set| &set.jumps).filter_map(|pair| pair.interval).collect();
        intervals.sort_unstable();
        let quartile = |which: usize| intervals.get(which * intervals.len() / 4).copied().unwrap_or(0);
        Self { longest_usual: quartile(3) + 3 * (quartile(3) - quartile(1)) / 2 }
    }

    /// The most telling first.
    pub fn of(&self, set: &Set, index: usize) -> Vec<Suspicion> {
        let (pair, facts) = (&set.jumps[index], |pair: &JumpPair| &set.evidence[pair.row as usize]);
        let repeats = |before: &JumpPair| {
            let boxes = facts(before).zoom_box().zip(facts(pair).zoom_box());
            let is_same_box =
                boxes.is_some_and(|(a, b)| a.iter().zip(b).all(|(a, b)| (a - b).abs() < SAME_BOX));
            before.row + 1 == pair.row
                && is_same_box
                && (facts(before).gaussian_score - facts(pair).gaussian_score).abs() < 1e-3
        };
        let found = [
            (Suspicion::FlatMap, facts(pair).jump_score < FLAT_JUMP_SCORE),
            (Suspicion::UnlikeWhatWasReached, pair.mismatch.is_some_and(|mismatch| mismatch > UNLIKE)),
            (Suspicion::IntervalOfOne, pair.interval == Some(1)),
            (Suspicion::OutlyingInterval, pair.interval > Some(self.longest_usual)),
            (Suspicion::NeverReached, pair.interval.is_none()),
            (Suspicion::NearDuplicate, set.jumps[..index].last().is_some_and(repeats)),
        ];
        found.into_iter().filter_map(|(suspicion, applies)| applies.then_some(suspicion)).collect()
    }
}

/// A warning if the maps are much the same on every frame.
pub fn check_scorer(sets: &[Set]) -> Option<String> {
    let scores = || sets.iter().flat_map(|set| &set.evidence).map(|facts| f64::from(facts.gaussian_score));
    let count = scores().count() as f64;
    let mean = scores().sum::<f64>() / count;
    let deviation = (scores().map(|score| (score - mean).powi(2)).sum::<f64>() / count).sqrt();
    (deviation < LEAST_SCORE_DEVIATION).then(|| {
        format!(
            "The scores barely vary ({mean:.3} ± {deviation:.4}). Check the prompt, the scorer and the U-Net."
        )
    })
}

/// Jump flags against the simulator's truth.
#[derive(Debug, Serialize)]
pub struct Accuracy {
    pub flags: usize,
    /// Flags whose zoom box holds a far target.
    pub precision: Option<f64>,
    /// Steps with a far target in plain view near the middle.
    pub chances: usize,
    /// The share of those that have a right flag.
    pub recall: Option<f64>,
}

impl Accuracy {
    /// `evidence` must be of the first steps of `collect`.
    pub fn measure(evidence: &[Evidence], collect: &Path) -> Result<Self> {
        /// A block at arm's length fills about this share of a frame.
        const NEAR_SHARE: f64 = 0.04;
        const VISIBLE_SHARE: f64 = 1.0 / 1024.0;
        let truth = TRUTH.open(collect)?;
        let size = truth.size();
        let middle = Rect::at(
            size.width / 4,
            size.height / 4,
            Size { height: size.height / 2, width: size.width / 2 },
        );
        let (mut flags, mut right, mut chances, mut found) = (0, 0, 0, 0);
        for (first, chunk) in (0..).step_by(1024).zip(evidence.chunks(1024)) {
            for (facts, mask) in chunk.iter().zip(truth.read_rows(first..first + chunk.len())?) {
                let share = |rect: Rect| {
                    rect.rows(size).flat_map(|row| &mask[row]).filter(|on| **on != 0).count() as f64
                        / size.area() as f64
                };
                let (is_far, is_flagged) =
                    (share(size.rect()) < NEAR_SHARE, facts.decision == Decision::Jump);
                let is_right =
                    is_flagged && is_far && facts.zoom_rect(size).is_some_and(|rect| share(rect) > 0.0);
                let is_chance = is_far && share(middle) >= VISIBLE_SHARE;
                (flags, right) = (flags + usize::from(is_flagged), right + usize::from(is_right));
                (chances, found) =
                    (chances + usize::from(is_chance), found + usize::from(is_chance && is_right));
            }
        }
        let ratio = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        Ok(Self { flags, precision: ratio(right, flags), chances, recall: ratio(found, chances) })
    }
}
