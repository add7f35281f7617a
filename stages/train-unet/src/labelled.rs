use std::path::Path;

use anyhow::Result;
use lsi_artifacts::episodes::{FRAMES, TRUTH};
use lsi_artifacts::labels::{LABELS, Sample};
use lsi_artifacts::{files, table};
use lsi_score::Prompt;
use lsi_vision::{Frame, Plane};
use lsi_zoom::{SCAN, Scan};

/// Frames with their labels for one prompt.
pub(crate) struct Labelled {
    pub frames: Vec<Frame>,
    pub labels: Vec<Plane>,
    pub prompt: Prompt,
    pub scan: Scan,
    /// Frames from here on are not trained on.
    pub first_held_out: usize,
    /// For the held-out frames, where it is known.
    pub truth: Vec<Vec<u8>>,
}

impl Labelled {
    /// From the artifacts of `zoom`, `fuse` and `prompt`.
    pub fn read([zoom, labels, prompt]: [&Path; 3], held_out: f64) -> Result<Self> {
        let samples = table::read::<Sample>(zoom)?;
        let (first_held_out, all) = (first_held_out(&samples, held_out), samples.len());
        Ok(Self {
            frames: FRAMES.open(zoom)?.frames(0..all)?,
            labels: LABELS.open(labels)?.planes(0..all)?,
            prompt: Prompt::read(prompt)?,
            scan: files::read_json(&zoom.join(SCAN))?,
            truth: if TRUTH.is_in(zoom) {
                TRUTH.open(zoom)?.read_rows(first_held_out..all)?
            } else {
                Vec::new()
            },
            first_held_out,
        })
    }
}

/// Frames of one episode resemble each other, so the split falls between episodes if it can.
fn first_held_out(samples: &[Sample], share: f64) -> usize {
    let wanted = ((samples.len() as f64 * (1.0 - share)) as usize).clamp(1, samples.len() - 1);
    let boundaries = (1..samples.len()).filter(|index| samples[*index].episode != samples[index - 1].episode);
    boundaries.min_by_key(|index| index.abs_diff(wanted)).unwrap_or(wanted)
}
