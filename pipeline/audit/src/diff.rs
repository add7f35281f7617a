//! `lsi-audit diff`: how two labellings differ, and the settings behind that.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use lsi_artifacts::pairs::JumpPair;
use lsi_engine::Store;
use serde::Serialize;
use serde_json::{Value, json};

use crate::labelling::read_sets;
use crate::tables::Run;

const MOST_IDS_SHOWN: usize = 10;

/// Each key whose value differs, with both values.
type Changes = BTreeMap<String, [Value; 2]>;

#[derive(Serialize)]
pub struct Diff {
    settings: Changes,
    appeared: Vec<String>,
    vanished: Vec<String>,
    changed: BTreeMap<String, Changes>,
    unchanged: usize,
}

fn changes(a: &BTreeMap<String, Value>, b: &BTreeMap<String, Value>) -> Changes {
    let keys = a
        .keys()
        .chain(b.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter(|key| a.get(*key) != b.get(*key));
    keys.map(|key| (key.clone(), [a, b].map(|side| side.get(key).cloned().unwrap_or_default()))).collect()
}

fn settings(run: &Run) -> BTreeMap<String, Value> {
    let mut settings = BTreeMap::new();
    for artifact in &run.0 {
        let recipe = &artifact.provenance.recipe;
        settings.extend(recipe.params.clone());
        settings.extend(recipe.files.iter().map(|(key, hashes)| (key.clone(), json!(hashes))));
        settings.insert(format!("the code of {}", artifact.name), json!(recipe.code));
    }
    settings
}

/// A pair's row only says where it is stored.
fn fields(pair: &JumpPair) -> BTreeMap<String, Value> {
    json!(pair)
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| *name != "row")
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

impl Diff {
    pub fn between(store: &Store, a: &str, b: &str) -> Result<Self> {
        let (a, b) = (Run::find(store, a)?, Run::find(store, b)?);
        let by_id = |run| {
            anyhow::Ok(
                read_sets(run)?
                    .into_iter()
                    .flat_map(|set| set.jumps)
                    .map(|pair| (pair.pair_id.clone(), pair))
                    .collect::<BTreeMap<_, _>>(),
            )
        };
        let (before, after) = (by_id(&a)?, by_id(&b)?);
        let only = |these: &BTreeMap<String, JumpPair>, those: &BTreeMap<String, JumpPair>| {
            these.keys().filter(|id| !those.contains_key(*id)).cloned().collect()
        };
        let shared = before
            .iter()
            .filter_map(|(id, pair)| Some((id.clone(), changes(&fields(pair), &fields(after.get(id)?)))));
        let (unchanged, changed): (BTreeMap<_, _>, _) = shared.partition(|(_, changes)| changes.is_empty());
        Ok(Self {
            settings: changes(&settings(&a), &settings(&b)),
            appeared: only(&after, &before),
            vanished: only(&before, &after),
            changed,
            unchanged: unchanged.len(),
        })
    }

    pub fn to_text(&self) -> String {
        let describe = |changes: &Changes| {
            changes
                .iter()
                .map(|(key, [a, b])| format!("{key}: {a} -> {b}").replace(": null", ": unset"))
                .collect::<Vec<_>>()
        };
        let changed = self
            .changed
            .iter()
            .map(|(id, changes)| format!("{id}  {}", describe(changes).join(", ")))
            .collect();
        let sections = [
            ("settings differ", &describe(&self.settings)),
            ("pairs appeared", &self.appeared),
            ("vanished", &self.vanished),
            ("changed", &changed),
        ];
        let section = |(title, lines): (&str, &Vec<String>)| {
            let more = (lines.len() > MOST_IDS_SHOWN).then_some("... (--json lists all)");
            let shown: String = lines
                .iter()
                .map(String::as_str)
                .take(MOST_IDS_SHOWN)
                .chain(more)
                .map(|line| format!("  {line}\n"))
                .collect();
            format!("{} {title}\n{shown}", lines.len())
        };
        format!("{}{} unchanged", sections.map(section).concat(), self.unchanged)
    }
}
