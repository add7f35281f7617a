//! What an agent's world model is examined on.

use std::path::Path;

use anyhow::Result;
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::{Pairs, ROUNDS, pair_sets};
use lsi_artifacts::table;

/// Holds an optional [`lsi_train_agent::IntervalError`].
pub const INTERVAL_ERROR: &str = "interval-error.json";

/// The last pairs that an agent learned from.
pub struct LastRound {
    pub pairs: Pairs,
    pub has_learned_jumps: bool,
}

impl LastRound {
    /// From a `train-agent` artifact. An imported one has none.
    pub fn read(agent: &Path) -> Result<Option<Self>> {
        if !agent.join(ROUNDS).is_dir() {
            return Ok(None);
        }
        let has_learned_jumps =
            table::read::<Metric>(agent)?.iter().any(|metric| metric.name == "interval_loss");
        // The rounds after a long episode may have played nothing.
        for set in pair_sets(agent)?.iter().rev() {
            let pairs = Pairs::read(set)?;
            if !pairs.steps.is_empty() {
                return Ok(Some(Self { pairs, has_learned_jumps }));
            }
        }
        Ok(None)
    }
}
