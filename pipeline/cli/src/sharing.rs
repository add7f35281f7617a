//! The commands that move artifacts between stores: `push`, `pull` and `export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use indicatif::DecimalBytes;
use lsi_share::{Moved, Parcel, Remote, bundle};
use serde_json::json;

use crate::Context;

#[derive(Args)]
pub struct Chosen {
    /// A name, an id, or its first characters (12 of them on a remote)
    id: String,
    /// Leave out the artifacts that it was made from
    #[arg(long)]
    no_lineage: bool,
}

#[derive(Args)]
pub struct Transfer {
    /// A folder, s3://BUCKET/PREFIX, or to pull, an http(s):// URL
    url: String,
    #[command(flatten)]
    chosen: Chosen,
}

#[derive(Args)]
pub struct Push {
    #[command(flatten)]
    transfer: Transfer,
    /// Also send what the remote has already, to mend it or to move a name there
    #[arg(long)]
    again: bool,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    chosen: Chosen,
    /// [default: STAGE-ID.tar]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Chosen {
    fn parcel(&self, context: &Context) -> Result<Parcel> {
        Parcel::new(&context.store, &self.id, !self.no_lineage)
    }
}

fn amounts(moved: &Moved) -> String {
    format!("{} artifacts, {} files, {}", moved.artifacts, moved.files, DecimalBytes(moved.bytes))
}

pub fn push(context: &Context, Push { transfer: Transfer { url, chosen }, again }: &Push) -> Result<()> {
    let parcel = chosen.parcel(context)?;
    let moved = Remote::open(url, true)?.push(&parcel, *again)?;
    context.print(&moved, || {
        format!("Sent {}. To fetch it: lsi pull {url} {}", amounts(&moved), moved.id.short())
    })
}

pub fn pull(context: &Context, Transfer { url, chosen }: &Transfer) -> Result<()> {
    report_arrival(context, &Remote::open(url, false)?.pull(&context.store, &chosen.id, !chosen.no_lineage)?)
}

pub fn export(context: &Context, Export { chosen, out }: &Export) -> Result<()> {
    let parcel = chosen.parcel(context)?;
    let artifact = parcel.artifact();
    // The stage's name may be from someone else's artifact.
    let stage = artifact.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let path = out.clone().unwrap_or_else(|| format!("{stage}-{}.tar", artifact.id.short()).into());
    let moved = bundle::export(&parcel, &path)?;
    eprintln!("export: {}", amounts(&moved));
    let mut value = json!(moved);
    value["path"] = json!(path);
    context.print(&value, || path.display().to_string())
}

/// As text, the setting that adopts it.
pub fn report_arrival(context: &Context, moved: &Moved) -> Result<()> {
    eprintln!("new here: {}", amounts(moved));
    let (mut value, adopt) = (json!(moved), format!("use.{}={}", moved.name, moved.id.short()));
    (value["path"], value["use"]) = (json!(context.store.path(&moved.id)), json!(adopt));
    context.print(&value, || adopt)
}
