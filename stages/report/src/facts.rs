//! What a result is a result of.

use anyhow::Result;
use lsi_artifacts::{SUMMARY, files};
use lsi_engine::Artifact;
use lsi_train_agent::read_config;
use serde::{Deserialize, Serialize};

use crate::Subject;

/// Holds an evaluation's [`Facts`].
pub(crate) const FACTS: &str = "facts.json";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub task: String,
    pub environment: String,
    /// What the agent's map looks for, which may be another task's target.
    pub prompt: Option<String>,
    /// The name of the manifest that has these parts, or else `custom`.
    pub arm: String,
    pub parts: Parts,
    pub evaluation_seed: Option<u64>,
    pub samples_actions: bool,
    /// Unset for an agent that was imported.
    pub training: Option<Training>,
}

/// Which parts of the method an agent has.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub map: bool,
    pub intrinsic: bool,
    pub jumps: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Training {
    pub seed: u64,
    pub steps: u64,
    pub updates: u64,
    pub is_offline: bool,
    /// Whether it started from another agent's weights.
    pub is_continued: bool,
    /// The most steps in an episode, or 0.
    pub cut: u64,
    /// Unset if its manifest is not known.
    pub task: Option<String>,
}

/// Of an agent's summary.
#[derive(Deserialize)]
struct Tally {
    steps: u64,
    updates: u64,
}

impl Facts {
    pub fn new(
        subject: &Subject,
        agent: &Artifact,
        played: &Artifact,
        prompt: Option<String>,
    ) -> Result<Self> {
        // The authors' agents have every part.
        let is_on = |key| agent.provenance.recipe.params.get(key).is_none_or(|switch| switch == true);
        let parts = Parts {
            map: read_config(&agent.path)?.sees_map,
            intrinsic: is_on("train-agent.intrinsic"),
            jumps: is_on("train-agent.jumps"),
        };
        let of_play = |key| played.provenance.recipe.params.get(key);
        Ok(Self {
            task: subject.task.clone(),
            environment: subject.environment.clone(),
            prompt,
            arm: parts.arm().to_owned(),
            parts,
            evaluation_seed: of_play("evaluate.seed").and_then(|seed| seed.as_u64()),
            samples_actions: of_play("evaluate.sample").is_some_and(|sample| sample == true),
            training: Training::of(agent)?,
        })
    }
}

impl Parts {
    pub fn uses_labels(self) -> bool {
        self.map || self.intrinsic || self.jumps
    }

    fn arm(self) -> &'static str {
        match (self.map, self.intrinsic, self.jumps) {
            (true, true, true) => "full",
            (true, true, false) => "no-jumps",
            (true, false, true) => "no-intrinsic",
            (true, false, false) => "map-only",
            (false, false, false) => "dreamer",
            _ => "custom",
        }
    }
}

impl Training {
    fn of(agent: &Artifact) -> Result<Option<Self>> {
        let provenance = &agent.provenance;
        let number = |key| provenance.recipe.params.get(key).and_then(|value| value.as_u64());
        let Some(seed) = number("train-agent.seed") else { return Ok(None) };
        let Tally { steps, updates } = files::read_json(&agent.path.join(SUMMARY))?;
        let lines = provenance.manifest.iter().flat_map(|manifest| manifest.lines());
        Ok(Some(Self {
            seed,
            steps,
            updates,
            is_offline: provenance.lineage.contains_key("train-agent.offline"),
            is_continued: provenance.lineage.contains_key("train-agent.init")
                || provenance.recipe.files.contains_key("train-agent.init"),
            cut: number("train-agent.cut").unwrap_or(0),
            task: lines.filter_map(|line| line.strip_circumfix("task = \"", '"')).map(str::to_owned).next(),
        }))
    }
}
