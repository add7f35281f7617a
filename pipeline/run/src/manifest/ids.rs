//! Finds the artifacts that a manifest refers to, and applies their settings to it.

use std::path::Path;

use anyhow::{Context, Result};
use lsi_engine::{Adoptions, Artifact, Store, is_ancestor};
use lsi_manifest::Layers;
use lsi_share::bundle;
use lsi_train_agent::{INIT_KINDS, OFFLINE_KINDS};
use serde_json::Value;

use super::fixing;
use super::reference::{Difference, LABELLING, Reference};
use super::stored::has_stage;
use crate::agent::labeller_of;
use crate::nodes::NODES;

const INIT: &str = "train-agent.init";
const OFFLINE: &str = "train-agent.offline";
const COLLECTOR: &str = "collect.agent";

/// Returns what stands in for the run's nodes, and where the user departs from how that was made.
pub(super) fn bring(store: &Store, layers: &mut Layers) -> Result<(Adoptions, Vec<Difference>)> {
    import_files(store, layers)?;
    let mut chosen = Vec::new();
    for node in NODES {
        let key = format!("use.{node}");
        if let Some(id) = text(layers, &key) {
            chosen.push((key.clone(), store.find_among(id, &[node]).context(key)?));
        }
    }
    let references = references(store, layers, &chosen)?;
    // An agent's environment counts before that of its labels.
    let environment = references
        .iter()
        .rposition(|own| own.defaults.contains(&"env") && own.stored.values.contains_key("env.kind"));
    for (index, reference) in references.iter().enumerate() {
        reference.bring_defaults(layers, Some(index) == environment)?;
    }
    let mut with_labellers = chosen.clone();
    for reference in references.iter().filter(|reference| reference.only_plays) {
        with_labellers.extend(labeller(store, reference)?);
    }
    // Artifacts that do not belong together are the deeper cause, and so come before their settings.
    let mut adoptions = Adoptions::new(store, &with_labellers)?;
    fixing::fix(layers, &references)?;

    let init = references.iter().find(|reference| reference.key == INIT);
    if let Some(init) = init.filter(|init| with_labellers.is_empty() && wants_its_labeller(layers, init)) {
        adoptions = Adoptions::new(store, &labeller(store, init)?)?;
    }
    Ok((adoptions, references.iter().flat_map(|reference| reference.departures(layers)).collect()))
}

/// In the order in which their defaults apply.
fn references(store: &Store, layers: &Layers, chosen: &[(String, Artifact)]) -> Result<Vec<Reference>> {
    let new = |key: &str, artifact| Reference::new(store, layers, key, artifact);
    let is_adopted = |node| chosen.iter().any(|(_, artifact)| has_stage(artifact, node));
    // The stage that needs one of these says what is wrong with it.
    let find = |key, kinds| text(layers, key).and_then(|id| store.find_among(id, kinds).ok());

    let mut references = Vec::new();
    if let Some(agent) = find(COLLECTOR, &["train-agent"]).filter(|_| !is_adopted("collect")) {
        references.push(new(COLLECTOR, agent)?.with_environment());
    }
    for (key, artifact) in chosen {
        if !is_ancestor(artifact, chosen) {
            references.push(new(key, artifact.clone())?.adopted());
        }
    }
    if is_adopted("train-agent") {
        return Ok(references);
    }
    if let Some(pairs) = find(OFFLINE, OFFLINE_KINDS) {
        let has_jumps = layers.get("train-agent.jumps") == Some(&Value::Bool(true));
        references.push(new(OFFLINE, pairs)?.learnt_from(has_jumps));
    }
    let is_file = text(layers, INIT).is_some_and(|init| Path::new(init).is_file());
    if let Some(agent) = find(INIT, INIT_KINDS).filter(|_| !is_file) {
        references.push(new(INIT, agent)?.started_from()?);
    }
    Ok(references)
}

/// An agent that goes on learning keeps its maps, unless the user asks for other labels or another world.
fn wants_its_labeller(layers: &Layers, init: &Reference) -> bool {
    let task = text(layers, "task").unwrap_or_default();
    let prompt = layers.get("prompt").or_else(|| layers.get(&format!("tasks.{task}.prompt")));
    let places = [&LABELLING[..], &["env.kind", "env.id"]].concat();
    prompt == init.stored.prompt() && init.differences(layers, &places).is_empty()
}

/// The U-Net and the prompt that made an artifact's maps, as far as they are in the store.
fn labeller(store: &Store, reference: &Reference) -> Result<Vec<(String, Artifact)>> {
    let ids = labeller_of(store, &reference.artifact)?.into_iter().filter(|id| store.holds(id));
    ids.map(|id| Ok((reference.key.clone(), store.artifact(&id)?))).collect()
}

/// A file from `lsi export` may stand where an id does. It is imported, and its id takes its place.
fn import_files(store: &Store, layers: &mut Layers) -> Result<()> {
    let keys = NODES.iter().map(|node| format!("use.{node}"));
    for key in keys.chain([INIT, OFFLINE, COLLECTOR].map(str::to_owned)) {
        if let Some(path) = text(layers, &key).map(Path::new).filter(|path| bundle::is_bundle(path)) {
            let failure = || format!("`{key}`: cannot import {}", path.display());
            let moved = bundle::import(store, path).with_context(failure)?;
            layers.apply(&[format!("{key}={}", moved.id)])?;
        }
    }
    Ok(())
}

fn text<'a>(layers: &'a Layers, key: &str) -> Option<&'a str> {
    layers.get(key).and_then(Value::as_str)
}
