//! Pairs for an agent that uses no map, no intrinsic reward and no jumps.

use std::path::Path;

use anyhow::Result;
use lsi_artifacts::episodes::Episode;
use lsi_artifacts::pairs::{Evidence, Pairs};
use lsi_vision::Size;

use crate::{Rules, THRESHOLDS, write_pairs};

/// Of a set of pairs.
pub fn has_labels(set: &Path) -> bool {
    set.join(THRESHOLDS).exists()
}

/// Their maps and scores are all zero.
pub fn write_unlabelled(
    folder: &Path,
    episodes: impl IntoIterator<Item = Result<Episode>>,
    rules: &Rules,
) -> Result<()> {
    let size = Size::square(rules.size);
    let mut pairs = Pairs::default();
    for episode in episodes {
        let episode = episode?;
        for (step, frame) in episode.steps.iter().zip(&episode.frames) {
            pairs.evidence.push(Evidence { episode: step.episode, step: step.step, ..Evidence::default() });
            pairs.views.frames.push(frame.resized(size));
            pairs.views.maps.push(vec![0; size.area()]);
        }
        pairs.steps.extend(episode.steps);
        pairs.extras.append(episode.extras);
    }
    write_pairs(folder, &pairs, rules, None)
}
