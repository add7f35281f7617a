//! The store's small files: keys, names, hashes of outside files, and history.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::Store;
use crate::digest::{self, ArtifactId};
use crate::recipe::Recipe;

const LONGEST_NAME: usize = 100;

/// A name is a file's name here and on a remote, and must not be mistaken for an id.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
    ensure!(
        is_plain,
        "{name:?} cannot be a name: use up to {LONGEST_NAME} letters, digits and `._-`, a letter or digit first"
    );
    ensure!(
        !name.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "`{name}` cannot be a name: it looks like an id"
    );
    Ok(())
}

impl Store {
    /// The id that this key gave. The record outlives the artifact.
    pub(crate) fn recorded(&self, key: &str) -> Option<ArtifactId> {
        self.read_record("keys", key)
    }

    pub(crate) fn record(&self, key: &str, id: &ArtifactId) -> Result<()> {
        self.write_record("keys", key, id.as_str())
    }

    /// Every key, with the id that it gave.
    pub fn records(&self) -> Result<BTreeMap<String, ArtifactId>> {
        Ok(self
            .entries("keys")?
            .into_par_iter()
            .filter_map(|key| self.recorded(&key).map(|id| (key, id)))
            .collect())
    }

    pub fn named(&self, name: &str) -> Option<ArtifactId> {
        check_name(name).ok().and_then(|()| self.read_record("names", name))
    }

    pub fn names(&self) -> Result<BTreeMap<String, ArtifactId>> {
        Ok(self
            .entries("names")?
            .into_iter()
            .filter_map(|name| self.named(&name).map(|id| (name, id)))
            .collect())
    }

    /// A name is never moved quietly: it may be all that keeps its artifact from `gc`.
    pub fn name(&self, id: &ArtifactId, name: &str) -> Result<()> {
        check_name(name)?;
        let _lock = self.lock("names", || ())?;
        if let Some(other) = self.named(name).filter(|other| other != id && self.holds(other)) {
            bail!("`{name}` already names {}\nhint: `lsi name --remove {name}` frees it", other.short());
        }
        self.pin([id])?;
        ensure!(self.holds(id), "artifact {id} has left the store");
        self.write_record("names", name, id.as_str())
    }

    pub fn remove_name(&self, name: &str) -> Result<()> {
        check_name(name)?;
        fs::remove_file(self.root.join("names").join(name))
            .with_context(|| format!("cannot remove the name `{name}`"))
    }

    /// The hash of a file outside the store, remembered for as long as the file is untouched.
    pub(crate) fn hash_outside(&self, path: &Path) -> Result<String> {
        let file = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        let stamp = digest::of_value(&(file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        if let Ok(hash) = fs::read_to_string(self.root.join("outside").join(&stamp)) {
            return Ok(hash);
        }
        let hash = digest::of_file(path)?;
        // File times are coarse: a fresh file could still change without a new stamp.
        if crate::execute::now() as i64 > file.ctime() + 1 {
            // Remembering only saves time, and `status` must work on a read-only store.
            self.write_record("outside", &stamp, &hash).ok();
        }
        Ok(hash)
    }

    /// The past recipes of a named node with their results, oldest first.
    pub(crate) fn history(&self, name: &str) -> Vec<(Recipe, ArtifactId)> {
        const REMEMBERED: usize = 200;
        let text = fs::read_to_string(self.root.join("history").join(name)).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        let recent = &lines[lines.len().saturating_sub(REMEMBERED)..];
        recent.iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub(crate) fn append_history(&self, outline: &Recipe, id: &ArtifactId) -> Result<()> {
        let mut file =
            File::options().create(true).append(true).open(self.folder("history")?.join(&outline.name))?;
        Ok(file.write_all((serde_json::to_string(&(outline, id))? + "\n").as_bytes())?)
    }

    pub(super) fn read_record(&self, folder: &str, name: &str) -> Option<ArtifactId> {
        fs::read_to_string(self.root.join(folder).join(name)).ok()?.try_into().ok()
    }

    pub(super) fn write_record(&self, folder: &str, name: &str, text: &str) -> Result<()> {
        let readable = fs::Permissions::from_mode(0o644);
        let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(self.folder("tmp")?)?;
        file.as_file_mut().write_all(text.as_bytes()).with_context(|| self.unwritable())?;
        file.as_file().sync_all()?;
        file.persist(self.folder(folder)?.join(name))?;
        Ok(())
    }
}
