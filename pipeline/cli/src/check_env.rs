//! `lsi check-env`: a few steps in the manifest's environment, and nothing else.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use lsi_env::Environment;
use lsi_vision::picture;
use serde_json::json;

use crate::manifest::Manifest;
use crate::output::figures;
use crate::{Context, Settings};

const STEPS: usize = 24;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    settings: Settings,
    /// Where the last frame goes
    #[arg(long, default_value = "frame.png", value_name = "FILE")]
    out: PathBuf,
}

pub fn check(context: &Context, options: &Options) -> Result<()> {
    let (manifest, start) = (Manifest::load(&options.settings.settings)?, Instant::now());
    let env = Environment::new(&manifest.env, &manifest.task, manifest.task())?;
    picture::save(&env.try_out(STEPS)?, &options.out)?;
    let spaces = env.spaces()?;
    let facts = json!({
        "actions": spaces.actions,
        "step_limit": spaces.limit,
        "steps_taken": STEPS,
        "seconds": start.elapsed().as_secs_f64(),
        "frame": options.out,
    });
    context.print(&facts, || format!("The environment works.\n{}", figures(&facts)))
}
