//! The manifest: every setting of a run. Each stage declares its own table.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use lsi_env::Task;
use lsi_manifest::{BuiltIn, Layers, Setting, did_you_mean};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::jobs::Resources;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../manifests/", $name, ".toml")))),*] };
}

const BUILT_IN: &[BuiltIn] = built_in![
    "quick",
    "smoke",
    "results",
    "paper",
    "siglip",
    "gymnasium",
    "miniworld",
    "vizdoom",
    "minedojo",
    "full",
    "no-jumps",
    "no-intrinsic",
    "map-only",
    "dreamer",
    "short-holds",
    "tasks"
];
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
    /// What a Slurm job asks for, by stage. `default` serves for what a stage does not set. None of it enters a key.
    pub resources: BTreeMap<String, Resources>,
    tasks: BTreeMap<String, Task>,
    /// Every setting, but for those of other tasks.
    #[serde(skip)]
    pub settings: Vec<Setting>,
}

impl Manifest {
    /// `quick` sets every key, and all other layers go on top of it.
    pub fn load(settings: &[String]) -> Result<Self> {
        let mut layers = Layers::of::<Self>(BUILT_IN);
        layers.apply(&["quick"])?;
        layers.apply(settings)?;
        SEEDED.iter().try_for_each(|stage| layers.inherit(&format!("{stage}.seed"), "seed"))?;
        let mut manifest = Self { settings: layers.settings(), ..layers.resolve()? };
        let names = || manifest.tasks.keys().map(String::as_str);
        manifest.tasks.get(&manifest.task).with_context(|| {
            let all = names().collect::<Vec<_>>().join(", ");
            format!(
                "`task` must be one of {all}, not {:?}{}",
                manifest.task,
                did_you_mean(&manifest.task, names())
            )
        })?;
        let budgeted = manifest.resources.keys().filter(|name| *name != "default");
        for (table, name) in
            manifest.adopt.keys().map(|name| ("use", name)).chain(budgeted.map(|name| ("resources", name)))
        {
            let (key, valid) = (format!("{table}.{name}"), NODES.map(|node| format!("{table}.{node}")));
            ensure!(valid.contains(&key), "unknown key `{key}`{}", did_you_mean(&key, valid));
        }
        let own_task = format!("tasks.{}.", manifest.task);
        manifest
            .settings
            .retain(|setting| !setting.key.starts_with("tasks.") || setting.key.starts_with(&own_task));
        Ok(manifest)
    }

    /// As TOML, without the keys that start with one of `left_out`.
    pub fn text(&self, left_out: &[&str]) -> String {
        let kept =
            self.settings.iter().filter(|setting| !left_out.iter().any(|key| setting.key.starts_with(key)));
        kept.filter_map(Setting::to_line).collect()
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
