//! A reviewer's verdicts: a last, cheap filter on any pairs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use lsi_artifacts::pairs::{JumpPair, Pairs, REJECTED, ROUNDS, dropped_ids, pair_sets};
use lsi_artifacts::spaces::SPACES;
use lsi_artifacts::verdicts::{Column, Verdict, VerdictFile, Verdicts};
use lsi_artifacts::{files, table};
use lsi_engine::{Node, NodeId};

use crate::{Rules, THRESHOLDS, write_pairs};

const OFFLINE_HINT: &str = "hint: verdicts on a training round's pairs apply with `train-agent.offline`";

/// A node with the pairs of `source`, less those that the verdicts in `file` reject.
pub fn filter_node(name: &str, source: NodeId, file: Option<&Path>) -> Node {
    let verdicts = match file.map(read_verdicts).transpose() {
        Ok(verdicts) => verdicts,
        Err(error) => return Node::refused(name, error.context("`relabel.verdicts`")),
    };
    // Only which pairs are rejected enters the key, so a note or an acceptance reruns nothing.
    let rejected = verdicts.as_ref().map(Verdicts::rejected).unwrap_or_default();
    let digest = blake3::hash(rejected.iter().cloned().collect::<String>().as_bytes()).to_hex();
    let key = (!rejected.is_empty())
        .then(|| format!("rejections in the file: {}, digest {}", rejected.len(), &digest[..16]));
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

/// Refuses a file that has lost or regained rejections since the review page saved it.
fn read_verdicts(path: &Path) -> Result<Verdicts> {
    let verdicts = Verdicts::read(path)?;
    let file = VerdictFile::open(path)?;
    let reject = Verdict::cell(Some(Verdict::Reject));
    let mut overwritten = file.journal.overwritten(&verdicts);
    overwritten
        .retain(|change| change.column == Column::Verdict && (change.from == reject || change.to == reject));
    if let Some(first) = overwritten.first() {
        bail!(
            "{} lacks {} of the verdicts that the review page saved, such as that on {}: an older copy may have been saved over it\nhint: open the page to restore them, or delete {} to take the file as it is",
            path.display(),
            overwritten.len(),
            first.pair_id,
            file.journal_path().display()
        );
    }
    Ok(verdicts)
}

/// Says how many of the file's rejections took effect in an artifact's pairs, and names the others.
pub fn describe_effect(file: &Path, artifact: &Path) -> Result<Option<String>> {
    let verdicts = Verdicts::read(file)?;
    let rejected = verdicts.rejected();
    if rejected.is_empty() {
        return Ok(None);
    }
    let mut dropped = BTreeSet::new();
    for set in pair_sets(artifact)? {
        dropped.extend(dropped_ids(&set)?);
    }
    let applied = rejected.intersection(&dropped).count();
    let effect = format!("dropped {applied} of the {} pairs that {} rejects", rejected.len(), file.display());
    Ok(Some(match verdicts.name_ids(|id| rejected.contains(id) && !dropped.contains(id)) {
        Some(others) => format!(
            "warning: {effect}. The others are not among the pairs that training starts from: {others}\n{OFFLINE_HINT}"
        ),
        None => effect,
    }))
}

/// One file may cover several rounds or runs, so unknown ids stop the run only if no rejection applies.
fn check_ids(verdicts: &Verdicts, sets: &[PathBuf]) -> Result<()> {
    let mut known = BTreeSet::new();
    for set in sets {
        known.extend(
            table::read::<JumpPair>(set)?.into_iter().map(|pair| pair.pair_id).chain(dropped_ids(set)?),
        );
    }
    let (Some(unknown), rejected) = (verdicts.describe_unknown(|id| known.contains(id)), verdicts.rejected())
    else {
        return Ok(());
    };
    if !rejected.is_empty() && rejected.is_disjoint(&known) {
        bail!("{unknown}\n{OFFLINE_HINT}");
    }
    eprintln!("warning: {unknown}");
    Ok(())
}

fn filter(set: &Path, to: &Path, rejected: &BTreeSet<String>) -> Result<()> {
    if !table::read::<JumpPair>(set)?.iter().any(|pair| rejected.contains(&pair.pair_id)) {
        return link_pairs(set, to);
    }
    let (mut pairs, mut dropped) = (Pairs::read(set)?, dropped_ids(set)?);
    dropped.extend(pairs.reject(rejected));
    files::link_each(set, to, &[SPACES])?;
    files::write_json(&to.join(REJECTED), &dropped)?;
    write_pairs(to, &pairs, &Rules::read(set)?, Some(&files::read_json(&set.join(THRESHOLDS))?))
}
