//! Freeing what nothing keeps.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::WalkDir;

use super::verify::DAMAGED;
use super::{Artifact, Store};
use crate::ArtifactId;

/// A temporary file has no lock to say whether it is in use, and none is for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Debug, Serialize)]
pub struct Garbage {
    /// Unset for what is no artifact.
    pub id: Option<ArtifactId>,
    pub name: String,
    /// Within the store.
    pub path: String,
    /// What deleting it frees, after those before it. Files that others share count for nothing.
    pub bytes: u64,
}

impl Store {
    /// Lists, and if asked deletes, all but: what is named, what `is_precious`, the families of those, and
    /// what running processes need.
    pub fn collect_garbage(
        &self,
        is_precious: impl Fn(&Artifact) -> bool,
        delete: bool,
    ) -> Result<Vec<Garbage>> {
        if !self.root.exists() {
            return Ok(Vec::new());
        }
        // The lock is let go before the slow deleting.
        let (bin, gate) = (self.bin()?, self.lock("gc", || ())?);
        let mut kept = self.pinned(&gate)?;
        // An artifact that cannot be read may be one that keeps others.
        let all = (self.ids()?.par_iter().map(|id| self.artifact(id)).collect::<Result<Vec<_>>>())
            .context("nothing is deleted while an artifact cannot be read (see `lsi verify`)")?;
        let named: BTreeSet<ArtifactId> = self.names()?.into_values().collect();
        let roots = all.iter().filter(|artifact| named.contains(&artifact.id) || is_precious(artifact));
        let wholes: BTreeSet<_> =
            roots.flat_map(|root| root.provenance.lineage.values().chain([&root.id])).collect();
        for whole in all.iter().filter(|artifact| wholes.contains(&artifact.id)) {
            kept.extend(whole.provenance.parts().chain([&whole.id]).cloned());
        }

        let entry = |id, name: &str, path| Garbage { id, name: name.to_owned(), path, bytes: 0 };
        let mut unkept: Vec<_> = all.iter().filter(|artifact| !kept.contains(&artifact.id)).collect();
        // Parts first, so that the bytes that they share count for their whole.
        unkept.sort_by_key(|artifact| (!artifact.is_part(), artifact.provenance.created));
        let mut garbage: Vec<Garbage> = unkept
            .iter()
            .map(|old| entry(Some(old.id.clone()), &old.name, format!("artifacts/{}", old.id)))
            .collect();
        garbage.extend(
            self.entries(DAMAGED)?.iter().map(|name| entry(None, "damaged", format!("{DAMAGED}/{name}"))),
        );
        let mut links = HashMap::new();
        let mut discard = |index: usize, garbage: &mut Garbage| {
            let path = self.root.join(&garbage.path);
            garbage.bytes = freed(&path, &mut links);
            if delete { fs::rename(&path, bin.path().join(index.to_string())) } else { Ok(()) }
        };
        garbage.iter_mut().enumerate().try_for_each(|(index, garbage)| discard(index, garbage))?;

        for name in self.entries("tmp")? {
            let path = self.root.join("tmp").join(&name);
            let lock = if name.starts_with('.') { None } else { self.try_lock(&name)?.ok() };
            let age = path
                .metadata()
                .and_then(|file| file.modified())
                .map(|time| time.elapsed().unwrap_or_default());
            if age.is_ok_and(|age| lock.is_some() || name.starts_with('.') && age > ABANDONED_AFTER) {
                let mut unfinished = entry(None, "unfinished", format!("tmp/{name}"));
                discard(garbage.len(), &mut unfinished)?;
                garbage.push(unfinished);
            }
        }
        Ok(garbage)
    }
}

/// The bytes of the files whose last link is under `path`. `links` counts those seen so far.
fn freed(path: &Path, links: &mut HashMap<u64, u64>) -> u64 {
    let files = WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    let mut is_last = |file: &fs::Metadata| {
        *links.entry(file.ino()).and_modify(|seen| *seen += 1).or_insert(1) == file.nlink()
    };
    files.filter(|file| file.is_file() && is_last(file)).map(|file| file.len()).sum()
}
