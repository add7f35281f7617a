use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use lsi_run::video::{Filmed, film};
use serde_json::json;

use crate::arguments::Settings;
use crate::context::Context;

#[derive(Args)]
pub struct Options {
    /// The agent's id or name, or a file from `lsi export`
    agent: String,
    #[command(flatten)]
    settings: Settings,
    /// Their numbers in the evaluation, from 1
    #[arg(long, short, value_delimiter = ',', default_value = "1", value_name = "N,...")]
    episodes: Vec<usize>,
    /// Leave out the affordance map
    #[arg(long)]
    no_map: bool,
    #[arg(long, short, default_value = "agent.gif", value_name = "FILE")]
    out: PathBuf,
}

pub fn execute(context: &Context, Options { agent, settings, episodes, no_map, out }: Options) -> Result<()> {
    let mut words = settings.words;
    words.push(format!("use.train-agent={agent}"));
    let filmed = film(&context.session, &context.manifest(&words)?, &episodes, !no_map, &out)?;
    for Filmed { episode, steps, reward, success } in &filmed {
        let outcome = success.map_or("", |success| if success { ", succeeded" } else { ", failed" });
        eprintln!("episode {episode}: {steps} steps, return {reward}{outcome}");
    }
    context.print(&json!({ "path": out, "episodes": filmed }), || out.display().to_string())
}
