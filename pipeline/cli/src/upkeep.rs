//! The commands that look after the store: `name`, `verify` and `gc`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::DecimalBytes;
use lsi_engine::{Artifact, Progress};
use rayon::prelude::*;
use serde_json::json;

use crate::Context;
use crate::output::columns;

#[derive(Args)]
pub struct Name {
    /// A name, an id, or its first characters
    #[arg(required_unless_present = "remove", requires = "name")]
    id: Option<String>,
    /// Letters, digits and `._-`
    name: Option<String>,
    /// Take this name away. Its artifact stays
    #[arg(long, value_name = "NAME", conflicts_with = "id")]
    remove: Option<String>,
}

#[derive(Args)]
pub struct Verify {
    /// Check only these artifacts
    ids: Vec<String>,
    /// Move what is damaged out of the way, so that the next run or pull replaces it
    #[arg(long)]
    mend: bool,
}

#[derive(Args)]
pub struct Gc {
    /// Delete it, and do not just list it
    #[arg(long)]
    delete: bool,
}

pub fn name(context: &Context, options: &Name) -> Result<()> {
    let Some((id, name)) = options.id.as_ref().zip(options.name.as_ref()) else {
        let name = options.remove.as_deref().unwrap_or_default();
        context.store.remove_name(name)?;
        return context.print(&json!({ "name": name, "id": null }), || format!("`{name}` names nothing now"));
    };
    let id = context.store.find(id)?.id;
    context.store.name(&id, name)?;
    context.print(&json!({ "name": name, "id": id }), || format!("`{name}` names {}", id.short()))
}

pub fn verify(context: &Context, options: &Verify) -> Result<()> {
    let store = &context.store;
    let (ids, records) = match &options.ids[..] {
        [] => (store.ids()?, store.damaged_records()?),
        chosen => (chosen.iter().map(|id| store.resolve(id)).collect::<Result<_>>()?, Vec::new()),
    };
    let progress = Progress::start("verify", &format!("{} artifacts", ids.len()), ids.len(), "artifacts");
    let mut damaged: Vec<_> =
        ids.par_iter().map(|id| store.damage_of(id)).inspect(|_| progress.advance(1)).flatten().collect();
    drop(progress);
    damaged.extend(records);
    if options.mend {
        damaged.iter().try_for_each(|damage| store.set_aside(damage))?;
    }
    context.print(&json!({ "artifacts": ids.len(), "damaged": damaged, "mended": options.mend }), || {
        let problems = damaged
            .iter()
            .flat_map(|damage| damage.problems.iter().map(|problem| [damage.path.clone(), problem.clone()]));
        columns(problems) + &match damaged.len() {
            0 => format!("All {} artifacts are whole.", ids.len()),
            _ if options.mend => {
                "Moved to damaged/ in the store. `lsi run`, `pull` or `import` now replaces what is needed."
                    .to_owned()
            }
            _ => String::new(),
        }
    })?;
    ensure!(
        damaged.is_empty() || options.mend,
        "the store is damaged\nhint: `lsi verify --mend` sets the above aside, and the next `lsi run`, `pull` or `import` replaces it"
    );
    Ok(())
}

pub fn gc(context: &Context, options: &Gc) -> Result<()> {
    // No manifest remakes what was imported.
    let is_precious = |artifact: &Artifact| {
        let is_imported = artifact.provenance.manifest.is_none()
            && artifact.provenance.recipe.inputs.is_empty()
            && !artifact.provenance.recipe.files.is_empty();
        ["train-agent", "evaluate"].contains(&artifact.name.as_str()) || is_imported
    };
    let garbage = context.store.collect_garbage(is_precious, options.delete)?;
    let bytes: u64 = garbage.iter().map(|garbage| garbage.bytes).sum();
    context.print(&json!({ "garbage": garbage, "bytes": bytes, "deleted": options.delete }), || {
        // Named nodes get a line each, and shards one for each kind.
        let mut lines: BTreeMap<(&str, &str), (usize, u64)> = BTreeMap::new();
        for garbage in &garbage {
            let id = garbage.id.as_ref().filter(|_| !garbage.name.contains('.')).map_or("", |id| id.short());
            let (count, bytes) = lines.entry((&garbage.name, id)).or_default();
            (*count, *bytes) = (*count + 1, *bytes + garbage.bytes);
        }
        let line = |((name, id), (count, bytes)): ((&str, &str), (usize, u64))| {
            [
                name.to_owned(),
                if id.is_empty() { format!("{count} of them") } else { id.to_owned() },
                DecimalBytes(bytes).to_string(),
            ]
        };
        columns(lines.into_iter().map(line))
            + &match (garbage.is_empty(), options.delete) {
                (true, _) => "There is nothing to free.".to_owned(),
                (_, true) => format!("Freed {}.", DecimalBytes(bytes)),
                (_, false) => format!(
                    "`lsi gc --delete` would free {}. `lsi name ID NAME` keeps an artifact.",
                    DecimalBytes(bytes)
                ),
            }
    })
}
