use std::path::Path;

use anyhow::Result;
use lsi_artifacts::files;
use lsi_artifacts::labels::TEXTS;
use lsi_vision::sigmoid;
use serde::{Deserialize, Serialize};

/// Holds the [`Calibration`] of the scores beside it.
pub const CALIBRATION: &str = "calibration.json";
const PROMPT: &str = "prompt.json";
/// `fuse` averages logits, so without a bound one very sure "no" would erase its neighbour's "yes".
const LOG_ODDS_BOUND: f64 = 4.0;

/// From a scorer's logits to [0, 1].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Calibration {
    pub slope: f64,
    pub midpoint: f64,
}

impl Calibration {
    /// For logits that are log-odds already.
    pub(crate) const LOG_ODDS: Self = Self { slope: 1.0, midpoint: 0.0 };

    pub fn squash(self, logit: f32) -> f32 {
        sigmoid(self.slope * (f64::from(logit) - self.midpoint)) as f32
    }
}

/// All that it takes to score a video's embedding, with no model loaded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    /// The prompt, and then any phrases that it competes with.
    pub texts: Vec<String>,
    /// The features of each text, not normalised.
    #[serde(skip)]
    pub features: Vec<Vec<f32>>,
    /// What cosines are multiplied by.
    pub scale: f32,
    pub calibration: Calibration,
}

impl Prompt {
    /// One logit for each unit vector in `videos`: the scaled cosine, or the log-odds against the other phrases.
    pub fn logits(&self, videos: &[f32]) -> Vec<f32> {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let scales: Vec<f32> = self.features.iter().map(|text| self.scale / dot(text, text).sqrt()).collect();
        let logit = |video: &[f32]| {
            let mut logits =
                self.features.iter().zip(&scales).map(|(text, scale)| f64::from(scale * dot(text, video)));
            let own = logits.next().unwrap_or_default();
            let odds_against = logits.map(|other| (other - own).exp()).reduce(|a, b| a + b);
            odds_against.map_or(own, |odds| LOG_ODDS_BOUND * (-odds.ln() / LOG_ODDS_BOUND).tanh()) as f32
        };
        videos.chunks(self.features[0].len()).map(logit).collect()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        TEXTS.write(
            folder,
            &[self.features[0].len()],
            self.features.len(),
            self.features.iter().map(Vec::as_slice),
        )?;
        files::write_json(&folder.join(PROMPT), self)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let prompt: Self = files::read_json(&folder.join(PROMPT))?;
        Ok(Self { features: TEXTS.open(folder)?.read_rows(0..prompt.texts.len())?, ..prompt })
    }
}
