//! The manifest: every setting of a run. Each stage declares its own table.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use lsi_env::Task;
use lsi_manifest::{BuiltIn, Layers, did_you_mean};
use schemars::JsonSchema;
use serde::Deserialize;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../manifests/", $name, ".toml")))),*] };
}

const BUILT_IN: &[BuiltIn] =
    built_in!["quick", "smoke", "paper", "siglip", "gymnasium", "miniworld", "vizdoom", "minedojo", "tasks"];
/// The named nodes, in running order.
pub const NODES: [&str; 11] = [
    "collect",
    "zoom",
    "scorer",
    "prompt",
    "embed",
    "score",
    "fuse",
    "train-unet",
    "relabel",
    "train-agent",
    "evaluate",
];
const SEEDED: [&str; 5] = ["collect", "scorer", "train-unet", "train-agent", "evaluate"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Manifest {
    /// The stage to make, with whatever it needs.
    #[schemars(extend("enum" = NODES))]
    pub stage: String,
    /// Which of `tasks` to learn.
    pub task: String,
    /// What the scorer looks for, in place of the task's prompt.
    #[schemars(length(min = 1, max = 1000))]
    prompt: Option<String>,
    /// The seed of every stage that does not set its own.
    #[expect(dead_code, reason = "the stages inherit it before this struct is filled")]
    seed: u64,
    /// `use.<stage> = ID` adopts that artifact in place of making it and its ancestors.
    #[serde(rename = "use", default)]
    pub adopt: BTreeMap<String, String>,
    pub env: lsi_env::Params,
    pub collect: lsi_collect::Params,
    pub zoom: lsi_zoom::Params,
    pub scorer: lsi_score::ScorerParams,
    pub score: lsi_score::Params,
    pub fuse: lsi_fuse::Params,
    pub train_unet: lsi_train_unet::Params,
    pub relabel: lsi_relabel::Params,
    pub train_agent: lsi_train_agent::Params,
    pub evaluate: lsi_evaluate::Params,
    tasks: BTreeMap<String, Task>,
}

impl Manifest {
    /// `quick` sets every key, and all other layers go on top of it.
    pub fn layers(settings: &[String]) -> Result<Layers> {
        let mut layers = Layers::of::<Self>(BUILT_IN);
        layers.apply(&["quick"])?;
        layers.apply(settings)?;
        SEEDED.iter().try_for_each(|stage| layers.inherit(&format!("{stage}.seed"), "seed"))?;
        Ok(layers)
    }

    pub fn resolve(layers: &Layers) -> Result<Self> {
        let manifest: Self = layers.resolve()?;
        let names = || manifest.tasks.keys().map(String::as_str);
        manifest.tasks.get(&manifest.task).with_context(|| {
            let all = names().collect::<Vec<_>>().join(", ");
            format!(
                "`task` must be one of {all}, not {:?}{}",
                manifest.task,
                did_you_mean(&manifest.task, names())
            )
        })?;
        for name in manifest.adopt.keys() {
            let valid = NODES.map(|node| format!("use.{node}"));
            ensure!(
                NODES.contains(&name.as_str()),
                "unknown key `use.{name}`{}",
                did_you_mean(&format!("use.{name}"), valid)
            );
        }
        Ok(manifest)
    }

    pub fn load(settings: &[String]) -> Result<Self> {
        Self::resolve(&Self::layers(settings)?)
    }

    pub fn task(&self) -> &Task {
        &self.tasks[&self.task]
    }

    pub fn prompt(&self) -> &str {
        self.prompt.as_ref().unwrap_or(&self.task().prompt)
    }
}

pub fn help() -> String {
    let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
    format!(
        "Built-in manifests: {}\nStages: {}\nExample: lsi run smoke stage=train-agent",
        names.join(", "),
        NODES.join(", ")
    )
}
