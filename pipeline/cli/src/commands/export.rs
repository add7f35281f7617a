use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use lsi_run::StoredAgent;
use lsi_share::{Parcel, bundle};
use serde_json::json;

use crate::arguments::Chosen;
use crate::context::Context;
use crate::output::amounts;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    chosen: Chosen,
    /// For an agent: also the pairs that it learnt from, and all its ancestors
    #[arg(long)]
    with_pairs: bool,
    /// [default: STAGE-ID.tar]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn execute(context: &Context, Options { chosen, with_pairs, out }: Options) -> Result<()> {
    let store = &context.session.store;
    let found = store.find(&chosen.id)?;
    let parcel = match found.name == "train-agent" && !with_pairs {
        true => StoredAgent::new(store, &found)?.parcel()?,
        false => Parcel::new(store, &chosen.id, !chosen.no_lineage)?,
    };
    let artifact = parcel.artifact();
    // The stage's name may be from someone else's artifact.
    let stage = artifact.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let path = out.unwrap_or_else(|| format!("{stage}-{}.tar", artifact.id.short()).into());
    let moved = bundle::export(&parcel, &path)?;
    eprintln!("export: {}", amounts(&moved));
    let mut value = json!(moved);
    value["path"] = json!(path);
    context.print(&value, || path.display().to_string())
}
