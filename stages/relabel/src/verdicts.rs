//! A reviewer's verdicts: a last, cheap filter on any pairs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use lsi_artifacts::episodes::SPACES;
use lsi_artifacts::pairs::{JumpPair, Pairs, ROUNDS, pair_sets};
use lsi_artifacts::verdicts::Verdicts;
use lsi_artifacts::{files, table};
use lsi_engine::{Node, NodeId};

use crate::{Rules, THRESHOLDS, write_pairs};

/// The ids that verdicts have taken out of a set of pairs.
const REJECTED: &str = "rejected.json";

/// A node with the pairs of `source`, less those that the verdicts in `file` reject.
pub fn filter_node(name: &str, source: NodeId, file: Option<&Path>) -> Node {
    let verdicts = match file.map(Verdicts::read).transpose() {
        Ok(verdicts) => verdicts,
        Err(error) => return Node::refused(name, error.context("`relabel.verdicts`")),
    };
    // Only which pairs are rejected enters the key, so a note or an acceptance reruns nothing.
    let rejected = verdicts.as_ref().map(Verdicts::rejected).unwrap_or_default();
    let digest = blake3::hash(rejected.iter().cloned().collect::<String>().as_bytes()).to_hex();
    let key = (!rejected.is_empty()).then(|| format!("{} rejected, {}", rejected.len(), &digest[..16]));
    let node = Node::new(name, move |job| {
        let sets = pair_sets(job.input(source))?;
        verdicts.iter().try_for_each(|verdicts| check_ids(verdicts, &sets))?;
        match &sets[..] {
            [only] => filter(only, job.out(), &rejected),
            _ => sets
                .iter()
                .enumerate()
                .try_for_each(|(index, set)| filter(set, &round_folder(job.out(), index), &rejected)),
        }
    });
    node.param("relabel.verdicts", key).inputs([source])
}

pub fn round_folder(artifact: &Path, index: usize) -> PathBuf {
    artifact.join(ROUNDS).join(format!("{index:04}"))
}

/// Leaves out the store's own files: provenance holds times, which must not reach an id.
pub fn link_pairs(set: &Path, to: &Path) -> Result<()> {
    for entry in set.read_dir()? {
        let entry = entry?;
        if !lsi_engine::STORE_FILES.iter().any(|own| entry.file_name() == *own) {
            files::link(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn rejected_before(set: &Path) -> Result<BTreeSet<String>> {
    if set.join(REJECTED).exists() { files::read_json(&set.join(REJECTED)) } else { Ok(BTreeSet::new()) }
}

/// One file may cover several rounds or runs, so unknown ids stop the run only if no rejection applies.
fn check_ids(verdicts: &Verdicts, sets: &[PathBuf]) -> Result<()> {
    let mut known = BTreeSet::new();
    for set in sets {
        known.extend(
            table::read::<JumpPair>(set)?.into_iter().map(|pair| pair.pair_id).chain(rejected_before(set)?),
        );
    }
    let (Some(unknown), rejected) = (verdicts.describe_unknown(|id| known.contains(id)), verdicts.rejected())
    else {
        return Ok(());
    };
    if !rejected.is_empty() && rejected.is_disjoint(&known) {
        bail!("{unknown}\nhint: verdicts on a training round's pairs apply with `train-agent.offline`");
    }
    eprintln!("warning: {unknown}");
    Ok(())
}

fn filter(set: &Path, to: &Path, rejected: &BTreeSet<String>) -> Result<()> {
    if !table::read::<JumpPair>(set)?.iter().any(|pair| rejected.contains(&pair.pair_id)) {
        return link_pairs(set, to);
    }
    let (mut pairs, mut dropped) = (Pairs::read(set)?, rejected_before(set)?);
    dropped.extend(pairs.reject(rejected));
    files::link_each(set, to, &[SPACES])?;
    files::write_json(&to.join(REJECTED), &dropped)?;
    write_pairs(to, &pairs, &Rules::read(set)?, &files::read_json(&set.join(THRESHOLDS))?)
}
