use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use lsi_world::{Target, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Kind;

/// The most ticks in any episode.
pub const MOST_TICKS: u32 = 100_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PictureForm {
    Pixels,
    ChannelsFirst,
    Stack,
    Render,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// `voxel` is the built-in world. `gymnasium`, `atari` and `dmc` run `env.id` in Python, as `crafter` and `minedojo` run their games.
    pub kind: Kind,
    /// The height and width of a frame. Frames of another size are resized.
    #[schemars(inner(range(min = 16, max = 1024)))]
    pub size: [usize; 2],
    /// Ticks for which each of `env.moves` is held, or with `env.repeat_all`, any action.
    #[schemars(range(min = 1, max = 100))]
    pub repeat: u32,
    /// The actions that repeat. Unset: walking and jumping in the built-in world and MineDojo, and none elsewhere.
    pub moves: Option<Vec<usize>>,
    /// Whether every action repeats, where `env.moves` is unset.
    pub repeat_all: Option<bool>,
    /// Ticks for which a turn to the left or right is held, in the built-in world and MineDojo.
    #[schemars(range(min = 1, max = 100))]
    pub turn: u32,
    /// The most ticks in an episode, in place of the task's limit.
    #[schemars(range(min = 1, max = 100_000))]
    pub limit: Option<u32>,
    /// Copies of the environment that step together.
    #[schemars(range(min = 1, max = 256))]
    pub parallel: usize,
    /// A Gymnasium id, or a task of `dmc`. `module:Name-v0` imports the module first.
    pub id: Option<String>,
    /// Keyword arguments for `gymnasium.make`, or for the game or the task.
    #[serde(default)]
    pub options: BTreeMap<String, serde_json::Value>,
    /// Environment variables for the Python process.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    /// Where the frame is, if an observation has several pictures. Dots lead into dictionaries and tuples.
    pub key: Option<String>,
    /// How to read a picture that is ambiguous: `pixels`, `channels_first`, the newest of a `stack`, or `render` one.
    pub picture: Option<PictureForm>,
    /// The parts of an observation that the agent gets beside the picture. Unset: all that are numbers.
    pub vectors: Option<Vec<String>>,
    /// Entries of `info` to store with each step.
    pub info: Option<Vec<String>>,
    /// What success is: `paid_end`, `end`, `time_out` or `info.NAME`. Unset: `info.success` or `info.is_success`, or nothing.
    pub success: Option<String>,
    /// Any text. The environment's code is in its keys already: change this when a file that it reads changes, such as a level.
    pub version: Option<String>,
    /// The Python to run. Unset: `LSI_PYTHON`, or else `python3`.
    pub python: Option<String>,
    /// Seconds after which a silent step counts as hung. A launch or a reset gets ten times as long.
    #[schemars(range(min = 0.1, max = 86_400))]
    pub timeout: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// What the scorer looks for.
    #[schemars(length(min = 1, max = 1000))]
    pub prompt: String,
    /// The most ticks in an episode.
    #[schemars(range(min = 1, max = 100_000))]
    pub limit: u32,
    /// What to obtain in the built-in world.
    pub target: Option<Target>,
    /// What the player holds. Unset: nothing.
    pub tool: Option<Tool>,
    /// The range of the nearest target's distance from the spawn, in blocks. Unset: 12 to 35.
    #[schemars(inner(range(max = 100)))]
    pub distance: Option<[u32; 2]>,
    pub minedojo: Option<MinedojoTask>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MinedojoTask {
    /// The item to obtain in MineDojo.
    pub item: String,
    /// The biome. Unset: any.
    pub biome: Option<String>,
    /// The item in the main hand.
    pub hand: Option<String>,
    /// A mob to spawn within 15 blocks.
    pub mob: Option<String>,
    /// Resets by teleport between two full resets. Evaluation always resets fully.
    pub fast_resets: u32,
}

impl Params {
    /// Refuses settings that this kind of environment would not heed.
    pub(crate) fn check(&self) -> Result<()> {
        let kind = self.kind;
        ensure!(self.id.is_some() || !kind.takes_id(), "a {kind:?} environment needs `env.id`");
        ensure!(
            self.id.is_none() || kind.takes_id(),
            "`env.id` is set, and `env.kind` is not \"gymnasium\"\nhint: extend the `gymnasium` manifest"
        );
        ensure!(
            kind == Kind::Gymnasium || self.picture.is_none() && self.vectors.is_none(),
            "`env.picture` and `env.vectors` need `env.kind` = \"gymnasium\""
        );
        ensure!(
            kind != Kind::Voxel || self.info.is_none() && self.success.is_none(),
            "the built-in world takes no `env.info` or `env.success`"
        );
        if let Some(rule) = self.success.as_deref() {
            ensure!(
                ["paid_end", "end", "time_out"].contains(&rule) || rule.starts_with("info."),
                "`env.success` must be paid_end, end, time_out or info.NAME, not {rule:?}"
            );
        }
        Ok(())
    }

    /// `env.id`, with the module that registers Atari's games.
    pub fn full_id(&self) -> Option<String> {
        let id = self.id.as_ref()?;
        Some(if id.starts_with("ALE/") { format!("ale_py:{id}") } else { id.clone() })
    }

    /// For a reader.
    pub fn name(&self) -> &str {
        match self.kind {
            Kind::Voxel => "the built-in world",
            Kind::Minedojo => "MineDojo",
            Kind::Crafter => "Crafter",
            Kind::Gymnasium | Kind::Atari | Kind::Dmc => self.id.as_deref().unwrap_or_default(),
        }
    }

    /// Where its code is: a Gymnasium id, or a package and a colon. The built-in world has none.
    pub fn code(&self) -> Option<String> {
        match self.kind {
            Kind::Voxel => None,
            Kind::Minedojo => Some("minedojo:".to_owned()),
            Kind::Crafter => Some("crafter:".to_owned()),
            Kind::Dmc => Some("dm_control:".to_owned()),
            Kind::Gymnasium | Kind::Atari => self.full_id(),
        }
    }

    pub fn interpreter(&self) -> String {
        self.python.clone().or_else(|| std::env::var("LSI_PYTHON").ok()).unwrap_or("python3".to_owned())
    }
}
