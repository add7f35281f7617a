//! What a checkpoint says of the training that led to it.

use std::path::Path;

use anyhow::Result;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::Counts;
use lsi_artifacts::{SUMMARY, files, table};
use serde::{Deserialize, Serialize};

const PAIRS_SEEN: &str = "pairs.json";

/// Named means over a round.
pub(super) type Means = Vec<(&'static str, f64)>;

/// It holds every round's losses, so equal records stand for equal learners.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Record {
    pub tally: Tally,
    pub metrics: Vec<Metric>,
    /// A hash of the ids of all the pairs so far. With it, a checkpoint's id stands for them in later keys.
    pairs_seen: String,
}

/// How far training has come. It is a checkpoint's summary.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub rounds: usize,
    pub steps: usize,
    pub episodes: usize,
    pub updates: usize,
}

impl Record {
    pub fn read(checkpoint: &Path) -> Result<Self> {
        Ok(Self {
            tally: files::read_json(&checkpoint.join(SUMMARY))?,
            metrics: table::read(checkpoint)?,
            pairs_seen: files::read_json(&checkpoint.join(PAIRS_SEEN))?,
        })
    }

    pub fn write(&self, checkpoint: &Path) -> Result<()> {
        files::write_json(&checkpoint.join(SUMMARY), &self.tally)?;
        table::write(checkpoint, &self.metrics)?;
        files::write_json(&checkpoint.join(PAIRS_SEEN), &self.pairs_seen)
    }

    /// `pairs` is an artifact's folder, whose name is its id.
    pub fn note_pairs(&mut self, pairs: &Path) {
        let ids = format!("{}{}", self.pairs_seen, pairs.file_name().unwrap_or_default().display());
        self.pairs_seen = blake3::hash(ids.as_bytes()).to_hex().to_string();
    }

    /// Adds a round's play to the tally, and returns its figures.
    pub fn count_play(&mut self, counts: &Counts) -> Means {
        self.tally.steps += counts.steps;
        self.tally.episodes += counts.episodes;
        let mut figures = vec![
            ("episodes", counts.episodes as f64),
            ("success_rate", counts.successes as f64 / counts.episodes as f64),
            ("gaussian_score", counts.mean_gaussian_score),
            ("jump_pairs", counts.jump_pairs as f64),
            ("closed_pairs", counts.closed_pairs as f64),
            ("jump_flags", counts.jump_flags as f64),
        ];
        figures.extend(counts.mean_interval.map(|interval| ("interval", interval)));
        figures
    }

    /// Adds figures at the present tally, and returns their rows.
    pub fn add_metrics(&mut self, figures: Means, has_steps: bool) -> &[Metric] {
        let update = self.tally.updates as u64;
        let step = has_steps.then_some(self.tally.steps as u64);
        let first = self.metrics.len();
        for (name, value) in figures {
            self.metrics.push(Metric { update, step, name: name.to_owned(), value });
        }
        &self.metrics[first..]
    }
}
