//! What a checkpoint says of the training that led to it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::{SUMMARY, files, table};
use serde::{Deserialize, Serialize};

use super::play::{Play, score};

const PAIRS_SEEN: &str = "pairs.json";
const EPISODES: &str = "episodes";
const SUCCESS_RATE: &str = "success_rate";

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
    /// These three include the play that training started from.
    pub steps: usize,
    pub ticks: usize,
    pub episodes: usize,
    /// The steps of that play, which is usually random.
    pub first_steps: usize,
    pub updates: usize,
    /// The episodes that ended with each, and Crafter's score of them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    achievements: BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
}

impl Tally {
    pub fn count(&mut self, play: &Play) {
        self.steps += play.steps;
        self.ticks += play.ticks;
        self.episodes += play.episodes;
        for (name, episodes) in &play.achievements {
            *self.achievements.entry(name.clone()).or_default() += episodes;
        }
        self.score = score(&self.achievements, self.episodes);
    }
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
    pub fn count_round(&mut self, play: &Play) -> Means {
        self.tally.count(play);
        let mut figures = vec![(EPISODES, play.episodes as f64), ("mean_return", play.mean_return())];
        figures.extend(self.tally.score.map(|score| ("score", score)));

        // An environment may mention success only when there is one. Until then, no episode had any.
        let was_judged = self.metrics.iter().any(|metric| metric.name == SUCCESS_RATE);
        if play.is_judged && !was_judged {
            let rounds = self.metrics.iter().filter(|metric| metric.name == EPISODES);
            let none =
                rounds.map(|round| Metric { name: SUCCESS_RATE.to_owned(), value: 0.0, ..round.clone() });
            self.metrics.extend(none.collect::<Vec<_>>());
        }
        if play.is_judged || was_judged {
            figures.push((SUCCESS_RATE, play.successes as f64 / play.episodes as f64));
        }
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
