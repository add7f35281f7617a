//! An id in a manifest, and the settings that it brings.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use anyhow::{Context, Result, ensure};
use lsi_engine::{Artifact, Store, flatten};
use lsi_env::Kind;
use lsi_manifest::{Layers, Origin, values_of};
use serde::Serialize;
use serde_json::{Value, json};

use super::built_in::BUILT_IN;
use super::stored::{GAMMA, Stored, has_stage, is_under, names_code, tables};

/// The tables that a labeller is made from.
pub(super) const LABELLING: [&str; 6] = ["collect", "zoom", "scorer", "score", "fuse", "train-unet"];
pub(super) const ENVIRONMENT: [&str; 3] = ["env", "task", "tasks"];
/// These belong to one run or to one machine.
const NEVER_DEFAULTS: [&str; 6] = [
    "env.python",
    "env.timeout",
    "relabel.verdicts",
    "train-agent.init",
    "train-agent.offline",
    "train-agent.seed",
];
/// What episodes must share with the environment that they stand for.
const PLAY: [&str; 14] = [
    "task",
    "env.kind",
    "env.id",
    "env.options",
    "env.key",
    "env.picture",
    "env.vectors",
    "env.success",
    "env.size",
    "env.repeat",
    "env.repeat_all",
    "env.moves",
    "env.turn",
    "tasks",
];

pub(super) struct Reference {
    /// The manifest key that holds the id.
    pub key: String,
    pub artifact: Artifact,
    pub stored: Stored,
    /// Keys and tables that it sets where the user has not.
    pub defaults: Vec<&'static str>,
    /// Those that cannot be other than it was made with.
    pub fixed: Vec<&'static str>,
    /// Whether learning is over, or needs no environment, so that another task is only played.
    pub only_plays: bool,
}

/// A setting that is not what an artifact was made with.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The key that refers to the artifact.
    pub from: String,
    pub key: String,
    pub then: Value,
    pub now: Value,
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { from, key, then, now } = self;
        write!(f, "`{key}` is {} here, and `{from}` was made with {}", shown(now), shown(then))
    }
}

impl Reference {
    /// It brings nothing yet.
    pub fn new(store: &Store, layers: &Layers, key: &str, artifact: Artifact) -> Result<Self> {
        let stored = Stored::of(store, &artifact, layers).with_context(|| format!("`{key}`"))?;
        Ok(Self {
            key: key.to_owned(),
            artifact,
            stored,
            defaults: Vec::new(),
            fixed: Vec::new(),
            only_plays: false,
        })
    }

    /// For `use.<stage>`.
    pub fn adopted(mut self) -> Self {
        self.fixed = tables(&self.artifact);
        match self.artifact.name.as_str() {
            "scorer" | "prompt" => return self,
            "collect" if self.stored.is_whole => self.fixed.extend(PLAY),
            "relabel" => self.fixed.extend(PLAY.into_iter().chain([GAMMA])),
            "train-agent" => {
                self.defaults.extend(LABELLING.into_iter().chain(["prompt", "seed", "evaluate"]))
            }
            "evaluate" => {
                self.fixed.extend(PLAY.into_iter().chain(["env.limit", "env.parallel", "env.version"]))
            }
            _ => {}
        }
        self.only_plays = has_stage(&self.artifact, "train-agent");
        self.with_environment()
    }

    /// For `train-agent.offline`. Only jumps hold a discount.
    pub fn learnt_from(mut self, has_jumps: bool) -> Self {
        self.fixed = tables(&self.artifact);
        self.fixed.retain(|table| *table != "train-agent");
        self.fixed.extend(has_jumps.then_some(GAMMA));
        if self.artifact.name != "relabel" {
            self.defaults.extend(["train-agent", "evaluate"]);
        }
        self.only_plays = true;
        self.with_environment()
    }

    /// For `train-agent.init`. The sizes are read from the agent itself, as an imported one has no manifest.
    pub fn started_from(mut self) -> Result<Self> {
        let config = lsi_train_agent::read_config(&self.artifact.path)?;
        let mut model = json!(config.model);
        // It is no size, and JSON would widen it.
        model["reward_scale"] = json!(config.model.reward_scale.to_string().parse::<f64>()?);
        flatten("train-agent.model", model, &mut self.stored.values);
        self.stored.values.insert("relabel.size".to_owned(), config.side.into());
        self.defaults.extend(LABELLING.into_iter().chain(["prompt", "relabel", "train-agent", "evaluate"]));
        self.fixed.extend(["train-agent.model", "relabel.size"]);
        Ok(self.with_environment())
    }

    pub fn with_environment(mut self) -> Self {
        self.defaults.extend(ENVIRONMENT);
        // No task knows what to look for in an outside environment.
        if serde_json::from_value(self.stored.get("env.kind").clone())
            .is_ok_and(|kind: Kind| !kind.is_minecraft())
        {
            self.defaults.extend(["prompt", "score"]);
        }
        self
    }

    /// Sets its defaults. The environment comes from one artifact alone, since two would not mix.
    pub fn bring_defaults(&self, layers: &mut Layers, with_environment: bool) -> Result<()> {
        let is_other = |key| is_chosen(layers, key) && layers.get(key) != self.stored.values.get(key);
        let mut left_out = NEVER_DEFAULTS.to_vec();
        if !with_environment || is_other("env.kind") {
            left_out.extend(ENVIRONMENT.into_iter().chain(["prompt"]));
        }
        left_out.extend(is_other("env.id").then_some("env.options"));
        left_out.extend(is_other("task").then_some("prompt"));
        // A seed that was inherited goes on following `seed`.
        left_out
            .extend((self.stored.get("evaluate.seed") == self.stored.get("seed")).then_some("evaluate.seed"));
        for (key, value) in &self.stored.values {
            if is_under(&self.defaults, key) && !is_under(&left_out, key) && !is_chosen(layers, key) {
                self.bring(layers, key, value)?;
            }
        }
        Ok(())
    }

    /// Sets one key. Nothing that arrives from elsewhere is run unread.
    pub fn bring(&self, layers: &mut Layers, key: &str, value: &Value) -> Result<()> {
        let is_built_in = || {
            BUILT_IN
                .iter()
                .filter_map(|(_, text)| values_of(text).ok())
                .any(|own| own.get(key) == Some(value))
        };
        let id = self.artifact.id.short();
        ensure!(
            !(self.stored.is_foreign && names_code(key)) || value.is_null() || is_built_in(),
            "`{}` comes from another store, and its `{key}` = {value} decides what Python runs\n\
             hint: read `lsi config {id}`. If you trust it, give that setting yourself, or save it all as a manifest",
            self.key
        );
        layers.set(key, value.clone(), &format!("`{}`", self.key))
    }

    /// Among these keys and tables.
    pub fn differences(&self, layers: &Layers, places: &[&str]) -> Vec<Difference> {
        let own_task = format!("tasks.{}.", self.stored.get("task").as_str().unwrap_or_default());
        let set_now =
            layers.settings().into_iter().map(|setting| setting.key).filter(|_| self.stored.is_whole);
        let keys: BTreeSet<String> = set_now.chain(self.stored.values.keys().cloned()).collect();
        let counts = |key: &String| {
            is_under(places, key) && (!key.starts_with("tasks.") || key.starts_with(&own_task))
        };
        let compare = |key: String| {
            let then = self.stored.get(&key).clone();
            let now = layers.get(&key).cloned().unwrap_or_default();
            (!is_same(&then, &now)).then(|| Difference { from: self.key.clone(), key, then, now })
        };
        keys.into_iter().filter(counts).filter_map(compare).collect()
    }

    /// What the user has changed of the world that it played in, and of how it learnt.
    pub fn departures(&self, layers: &Layers) -> Vec<Difference> {
        let mut differences = self.differences(layers, &self.defaults);
        let unimportant = ["seed", "evaluate", "env.parallel", "train-agent.steps"];
        differences.retain(|own| !is_under(&NEVER_DEFAULTS, &own.key) && !is_under(&unimportant, &own.key));
        differences.retain(|own| is_chosen(layers, &own.key) || is_under(&ENVIRONMENT, &own.key));
        differences
    }
}

/// Whether the user set it, or named a manifest that does.
pub(super) fn is_chosen(layers: &Layers, key: &str) -> bool {
    layers.source(key).is_some_and(|(_, origin)| origin != Origin::Default)
}

/// 3 is the same as 3.0, and an empty table as none.
fn is_same(one: &Value, other: &Value) -> bool {
    let is_empty = |value: &Value| value.is_null() || *value == json!({});
    match one.as_f64().zip(other.as_f64()) {
        Some((a, b)) if one.is_f64() || other.is_f64() => a == b,
        _ => one == other || is_empty(one) && is_empty(other),
    }
}

pub(super) fn shown(value: &Value) -> String {
    if value.is_null() { "none".to_owned() } else { value.to_string() }
}
