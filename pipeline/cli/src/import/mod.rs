//! `lsi import`: files from outside become artifacts, which `use.<stage>` then adopts.

mod episodes;
mod npz;
mod screenshots;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use lsi_engine::{Graph, Node};
use lsi_nn::{Source, TorchFile};
use lsi_share::bundle;
use serde_json::json;

use crate::manifest::Manifest;
use crate::pipeline::{self, code};
use crate::{Context, Settings, sharing};

#[derive(Args)]
pub struct Options {
    /// A file from `lsi export`, a folder of screenshots, a folder or file of the authors' .npz episodes, or a .pt or .pth checkpoint
    path: PathBuf,
    /// Screenshots are resized to `env.size`
    #[command(flatten)]
    settings: Settings,
}

pub fn import(context: &Context, Options { path, settings }: &Options) -> Result<()> {
    let manifest = Manifest::load(&settings.settings)?;
    ensure!(path.exists(), "there is no file or folder {}", path.display());
    if bundle::is_bundle(path) {
        let moved = bundle::import(&context.store, path)
            .with_context(|| format!("cannot import {}", path.display()))?;
        return sharing::report_arrival(context, &moved);
    }
    let (episodes, pictures) = (files_ending(path, &["npz"])?, files_ending(path, &["png", "jpg", "jpeg"])?);
    let (node, code) = match (episodes.is_empty(), pictures.is_empty()) {
        (false, false) => bail!(
            "{} holds both episodes and pictures\nhint: import them from separate folders",
            path.display()
        ),
        (false, true) => {
            // Their episodes were labelled by the paper's rules, whatever this run's are.
            let rules = Manifest::load(&["paper".to_owned()])?.relabel.rules;
            (
                episodes::node(episodes, manifest.task().limit, rules),
                concat!(code!("import"), code!("relabel")),
            )
        }
        (true, false) => (
            screenshots::node(pictures, manifest.env.size.into())?,
            concat!(code!("import"), code!("collect")),
        ),
        (true, true) if path.is_dir() => bail!("{} holds no .npz, .png or .jpg files", path.display()),
        (true, true) => checkpoint(path)?,
    };
    let mut graph = Graph::new(context.store.clone(), &Default::default())?;
    let target = graph.with_code(code).add(node);
    let outcome = lsi_engine::run(&graph, target, &|| pipeline::machine(context))
        .with_context(|| format!("cannot import {}", path.display()))?
        .remove(0);
    let adopt = format!("use.{}={}", outcome.name, outcome.id.as_ref().map_or("", |id| id.short()));
    context
        .print(&json!({ "name": outcome.name, "id": outcome.id, "path": outcome.path, "use": adopt }), || {
            adopt.clone()
        })
}

/// Tells the three kinds apart by their top-level keys.
fn checkpoint(path: &Path) -> Result<(Node, &'static str)> {
    let file = TorchFile::open(path, |key| Some(key.split('.').next()?.to_owned()))?;
    let (has, path) = (|root: &str| file.shape(root).is_some(), path.to_owned());
    Ok(match () {
        _ if has("agent_state_dict") => (lsi_train_agent::checkpoint_node(path), code!("train-agent")),
        _ if has("swin_unet") => (lsi_train_unet::checkpoint_node(path), code!("train-unet")),
        _ if has("state_dict") => (lsi_score::mineclip_node(path), code!("score")),
        _ => bail!("{} is not the authors' agent, their U-Net or MineCLIP", path.display()),
    })
}

/// The file itself or those in the folder, by name. Hidden ones, such as macOS's `._` files, are not data.
fn files_ending(path: &Path, endings: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = if path.is_dir() {
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?
    } else {
        vec![path.to_owned()]
    };
    files.retain(|file| {
        let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        file.is_file()
            && !is_hidden
            && file
                .extension()
                .is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
    });
    files.sort();
    Ok(files)
}
