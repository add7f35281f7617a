//! The manifest: every setting of a run. Each stage declares its own table.

mod built_in;
mod fixing;
mod ids;
mod reference;
mod resources;
mod stored;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
pub use built_in::BUILT_IN;
use lsi_engine::{Adoptions, Artifact, Store};
use lsi_env::{Environment, Task};
use lsi_manifest::{Layers, Setting, did_you_mean};
use lsi_report::Subject;
pub use reference::Difference;
use resources::Resources;
use schemars::JsonSchema;
use serde::Deserialize;

use self::stored::{GAMMA, GAMMA_ALIAS, Stored, is_under};
use crate::nodes::{NODES, position};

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
    /// `use.<stage> = ID` adopts that artifact, with its settings, in place of making it and its ancestors.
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
    #[serde(skip)]
    pub adoptions: Adoptions,
    /// Where this run departs from the runs that made the artifacts that it refers to.
    #[serde(skip)]
    pub differences: Vec<Difference>,
}

impl Manifest {
    /// From manifests and `KEY=VALUE` overrides, and from the artifacts whose ids they give.
    pub fn load(store: &Store, words: &[impl AsRef<str>]) -> Result<Self> {
        let mut layers = layers(words)?;
        let (adoptions, differences) = ids::bring(store, &mut layers)?;
        Ok(Self { adoptions, differences, ..Self::resolve(layers)? })
    }

    /// For work that runs no stage. Ids bring nothing.
    pub fn parse(words: &[impl AsRef<str>]) -> Result<Self> {
        Self::resolve(layers(words)?)
    }

    /// The manifest that remakes an artifact.
    pub fn of(store: &Store, artifact: &Artifact) -> Result<Self> {
        let mut layers = layers(&[""; 0])?;
        let stored = Stored::of(store, artifact, &layers)?;
        let (name, id) = (&artifact.name, artifact.id.short());
        ensure!(
            stored.is_whole,
            "{name} {id} has no manifest\nhint: `lsi show {id}` prints what is known of it"
        );
        let stage = name.split('.').next().filter(|stage| NODES.contains(stage)).unwrap_or("collect");
        layers.set("stage", stage.into(), id)?;
        stored.values.into_iter().try_for_each(|(key, value)| layers.set(&key, value, id))?;
        Self::resolve(layers)
    }

    fn resolve(mut layers: Layers) -> Result<Self> {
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

    /// As TOML, a line for each key that `is_kept`.
    pub fn text(&self, is_kept: impl Fn(&str) -> bool) -> String {
        self.settings.iter().filter(|setting| is_kept(&setting.key)).filter_map(Setting::to_line).collect()
    }

    /// Without what is particular to this machine, or to how far a run goes.
    pub fn shareable(&self) -> String {
        self.text(|key| !is_under(&["stage", "env.python", "resources"], key))
    }

    /// What its evaluation's report says of it.
    pub(crate) fn subject(&self) -> Subject {
        let settings = self.text(|key| {
            is_under(&["task", "tasks", "env", "evaluate"], key)
                && !is_under(&["env.python", "env.timeout"], key)
        });
        Subject { task: self.task.clone(), environment: self.env.name().to_owned(), settings }
    }

    /// Whether the run has a scorer, labels and a U-Net: its agent uses them, or they are what it is to make.
    pub(crate) fn makes_labels(&self) -> bool {
        let labelling = position("zoom")..=position("train-unet");
        self.train_agent.uses_labels() || labelling.contains(&position(&self.stage))
    }

    pub fn task(&self) -> &Task {
        &self.tasks[&self.task]
    }

    pub fn environment(&self) -> Result<Environment> {
        Environment::new(&self.env, &self.task, self.task())
    }

    pub fn prompt(&self) -> &str {
        self.prompt.as_ref().unwrap_or(&self.task().prompt)
    }
}

/// `quick` sets every key, and all other layers go on top of it.
fn layers(words: &[impl AsRef<str>]) -> Result<Layers> {
    let mut layers = Layers::of::<Manifest>(BUILT_IN).with_aliases(&[(GAMMA_ALIAS, GAMMA)]);
    layers.apply_defaults("quick")?;
    layers.apply(words)?;
    Ok(layers)
}
