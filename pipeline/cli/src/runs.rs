//! The commands that take a manifest: `run`, `status`, `path` and `config`.

use anyhow::{Context as _, Result, bail};
use clap::Args;
use lsi_artifacts::{SUMMARY, files};
use lsi_engine::{Outcome, State};
use lsi_manifest::{Setting, Variant};
use serde_json::json;

use crate::jobs::{self, Dispatch};
use crate::manifest::Manifest;
use crate::output::{columns, figures};
use crate::pipeline::{self, Pipeline};
use crate::{Context, Settings, resources};

#[derive(Args)]
pub struct Planned {
    #[command(flatten)]
    pub settings: Settings,
    /// A folder, s3:// or http(s):// URL. What someone has pushed there is pulled, and not computed
    #[arg(long, env = "LSI_REMOTE", hide_env_values = true, value_name = "URL")]
    pub remote: Option<String>,
}

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub planned: Planned,
    #[command(flatten)]
    pub dispatch: Dispatch,
}

pub fn run(context: &Context, Options { planned, dispatch }: &Options) -> Result<()> {
    let (settings, remote) = (&planned.settings.settings, planned.remote.as_deref());
    let outcomes = if dispatch.is_slurm() {
        let variant = Variant { settings: settings.clone(), swept: Vec::new() };
        let Some((mut runs, _)) = jobs::run_all(context, &[variant], remote, dispatch, None)? else {
            return Ok(());
        };
        match runs.remove(0) {
            jobs::Run { error: Some(error), .. } => bail!(error),
            run => run.stages,
        }
    } else {
        pipeline::run(context, &Manifest::load(settings)?, remote)?
    };
    context.print(&json!({ "stages": outcomes }), || {
        let Some(path) = outcomes.last().and_then(|target| target.path.as_ref()) else {
            return table(&outcomes);
        };
        let summary = files::read_json(&path.join(SUMMARY)).unwrap_or_default();
        format!("{}\n{}\n{}", table(&outcomes), path.display(), figures(&summary))
    })
}

pub fn status(context: &Context, Planned { settings, remote }: &Planned) -> Result<()> {
    let status =
        Pipeline::new(context, &Manifest::load(&settings.settings)?, remote.as_deref(), false)?.status;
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
    let settings = Manifest::load(settings)?.settings;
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
