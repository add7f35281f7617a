//! The commands that take a manifest: `run`, `status`, `path` and `config`.

use anyhow::{Context as _, Result};
use lsi_artifacts::{SUMMARY, files};
use lsi_engine::{Outcome, State};
use lsi_manifest::Setting;
use serde_json::json;

use crate::Context;
use crate::manifest::Manifest;
use crate::output::{columns, figures};
use crate::{pipeline, resources};

pub fn run(context: &Context, settings: &[String]) -> Result<()> {
    let outcomes = pipeline::run(context, &Manifest::load(settings)?)?;
    context.print(&json!({ "stages": outcomes }), || {
        let Some(path) = outcomes.last().and_then(|target| target.path.as_ref()) else {
            return table(&outcomes);
        };
        let summary = files::read_json(&path.join(SUMMARY)).unwrap_or_default();
        format!("{}\n{}\n{}", table(&outcomes), path.display(), figures(&summary))
    })
}

pub fn status(context: &Context, settings: &[String]) -> Result<()> {
    let status = pipeline::status(context, &Manifest::load(settings)?)?;
    context.print(&status, || table(&status.stages) + &resources::describe(context, status.needs))
}

pub fn path(context: &Context, settings: &[String]) -> Result<()> {
    let outcomes = pipeline::status(context, &Manifest::load(settings)?)?.stages;
    let Outcome { name, id, path, reason, .. } = outcomes.last().expect("a plan has a target");
    let path = path.as_ref().with_context(|| {
        format!("{name} is not in the store: {reason}\nhint: `lsi run` with the same arguments makes it")
    })?;
    context.print(&json!({ "name": name, "id": id, "path": path }), || path.display().to_string())
}

/// As text it is itself a manifest, which remakes the run.
pub fn config(context: &Context, settings: &[String]) -> Result<()> {
    let layers = Manifest::layers(settings)?;
    let own_task = format!("tasks.{}.", Manifest::resolve(&layers)?.task);
    let mut settings = layers.settings();
    settings.retain(|setting| !setting.key.starts_with("tasks.") || setting.key.starts_with(&own_task));
    context.print(&json!({ "settings": settings }), || settings.iter().map(Setting::to_toml).collect())
}

fn table(outcomes: &[Outcome]) -> String {
    columns(outcomes.iter().map(|outcome| {
        let state = match outcome.state {
            State::Cached => "cached".to_owned(),
            State::Ran => format!("ran in {:.1} s", outcome.seconds),
            State::Pending => "pending".to_owned(),
        };
        [
            outcome.name.clone(),
            state,
            outcome.id.as_ref().map_or("-", |id| id.short()).to_owned(),
            outcome.reason.clone(),
        ]
    }))
}
