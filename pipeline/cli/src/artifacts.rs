//! The commands that look into the store: `ls` and `show`.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use indicatif::{DecimalBytes, HumanDuration};
use lsi_artifacts::{SUMMARY, files};
use lsi_engine::{Artifact, ArtifactId};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::Context;
use crate::manifest::NODES;
use crate::output::{columns, figures};

pub fn list(context: &Context, all: bool) -> Result<()> {
    let store = &context.store;
    // One artifact that cannot be read must not hide the others.
    let read = |id| store.artifact(&id).inspect_err(|error| eprintln!("warning: {error:#}")).ok();
    let mut artifacts: Vec<Artifact> =
        store.ids()?.into_par_iter().filter_map(read).filter(|artifact| all || !artifact.is_part()).collect();
    artifacts.sort_by_key(|artifact| {
        (artifact.provenance.created, NODES.iter().position(|node| *node == artifact.name))
    });
    let mut names: BTreeMap<ArtifactId, Vec<String>> = BTreeMap::new();
    store.names()?.into_iter().for_each(|(name, id)| names.entry(id).or_default().push(name));
    let names_of = |artifact: &Artifact| names.get(&artifact.id).cloned().unwrap_or_default();
    let row = |artifact: &Artifact| json!({ "id": artifact.id, "name": artifact.name, "names": names_of(artifact), "bytes": artifact.bytes(), "created": artifact.provenance.created, "path": artifact.path });
    let line = |artifact: &Artifact| {
        [
            artifact.id.short().to_owned(),
            artifact.name.clone(),
            DecimalBytes(artifact.bytes()).to_string(),
            age(artifact),
            names_of(artifact).join(" "),
        ]
    };
    context.print(&json!({ "artifacts": artifacts.iter().map(row).collect::<Vec<_>>() }), || match artifacts
        .is_empty()
    {
        true => "The store is empty. `lsi run smoke` makes a first, small run.".to_owned(),
        false => columns(artifacts.iter().map(line)),
    })
}

pub fn show(context: &Context, id: &str) -> Result<()> {
    let artifact = context.store.find(id)?;
    let summary: Value = files::read_json(&artifact.path.join(SUMMARY)).unwrap_or_default();
    let mut value = serde_json::to_value(&artifact)?;
    value["summary"] = summary.clone();
    context.print(&value, || {
        let provenance = &artifact.provenance;
        let mut sizes: BTreeMap<&str, u64> = BTreeMap::new();
        for file in provenance.files.keys() {
            *sizes.entry(file.split('/').next().unwrap_or(file)).or_default() +=
                artifact.path.join(file).metadata().map_or(0, |file| file.len());
        }
        let entry = |name: &str, value: &dyn ToString| [format!("  {name}"), value.to_string()];
        let made = [entry("when", &age(&artifact)), entry("format", &artifact.format)];
        let sections = [
            ("Figures", figures(&summary)),
            ("Files", columns(sizes.iter().map(|(name, bytes)| entry(name, &DecimalBytes(*bytes))))),
            ("Settings", columns(provenance.recipe.params.iter().map(|(key, value)| entry(key, value)))),
            (
                "Lineage",
                columns(
                    NODES
                        .iter()
                        .filter_map(|name| Some(entry(name, &provenance.lineage.get(*name)?.short()))),
                ),
            ),
            (
                "Made",
                columns(
                    made.into_iter().chain(provenance.machine.iter().map(|(name, fact)| entry(name, fact))),
                ),
            ),
        ];
        let sections: String = sections
            .iter()
            .filter(|(_, body)| !body.is_empty())
            .map(|(title, body)| format!("\n{title}\n{body}"))
            .collect();
        format!("{} {}\n{}\n{sections}", artifact.name, artifact.id, artifact.path.display())
    })
}

fn age(artifact: &Artifact) -> String {
    let created = UNIX_EPOCH.checked_add(Duration::from_secs(artifact.provenance.created));
    format!("{} ago", HumanDuration(created.and_then(|created| created.elapsed().ok()).unwrap_or_default()))
}
