//! What the world model imagines.

use std::path::Path;

use anyhow::Result;
use lsi_evaluate::LastRound;
use lsi_train_agent::{ImaginedState, load_agent};
use lsi_vision::picture;
use serde::Serialize;
use tch::Device;

use crate::pictures::png;

#[derive(Serialize)]
pub(crate) struct State {
    frame: String,
    overlay: Option<String>,
    /// The predicted interval, if a jump led here.
    jumped: Option<f32>,
}

/// `folder` is a `train-agent` artifact. An imported one has no real step to start from, and gives nothing.
pub(crate) fn rollout(folder: &Path, has_map: bool, device: Device) -> Result<Vec<State>> {
    let Some(round) = LastRound::read(folder)? else { return Ok(Vec::new()) };
    let (agent, _) = load_agent(folder, device)?;
    tch::manual_seed(0);
    let state = |ImaginedState { frame, map, jumped }| {
        let overlay = has_map.then(|| png(&picture::overlay(&frame, &map))).transpose()?;
        Ok(State { frame: png(&frame)?, overlay, jumped })
    };
    agent.dream(&round.pairs, round.has_learned_jumps).into_iter().flatten().map(state).collect()
}
