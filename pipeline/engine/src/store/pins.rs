//! What running processes need. Each lists its ids in a file that it keeps locked.
//!
//! Pinning shares the `gc` lock and deleting takes it alone, so what is still there after it was
//! pinned stays there.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};

use super::Store;
use crate::ArtifactId;

#[derive(Debug, Default)]
pub(super) struct Pins {
    file: Option<NamedTempFile>,
    ids: BTreeSet<ArtifactId>,
}

impl Store {
    /// Keeps these from other processes' deletions for as long as this store is open.
    pub fn pin<'a>(&self, ids: impl IntoIterator<Item = &'a ArtifactId>) -> Result<()> {
        let pins = &mut *self.pins.lock().expect("pinning does not panic");
        let new: BTreeSet<ArtifactId> =
            ids.into_iter().filter(|id| !pins.ids.contains(id)).cloned().collect();
        if new.is_empty() {
            return Ok(());
        }
        let gate = self.lock_file("gc")?;
        gate.lock_shared()?;
        let file = match &mut pins.file {
            Some(file) => file,
            None => {
                let readable = fs::Permissions::from_mode(0o644);
                let file =
                    tempfile::Builder::new().permissions(readable).tempfile_in(self.folder("pins")?)?;
                file.as_file().lock()?;
                pins.file.insert(file)
            }
        };
        let lines: String = new.iter().map(|id| format!("{id}\n")).collect();
        file.as_file_mut().write_all(lines.as_bytes()).with_context(|| self.unwritable())?;
        pins.ids.extend(new);
        Ok(())
    }

    pub(crate) fn unpin(&self, id: &ArtifactId) -> Result<()> {
        let pins = &mut *self.pins.lock().expect("pinning does not panic");
        match &mut pins.file {
            Some(file) if pins.ids.remove(id) => file.as_file_mut().write_all(format!("-{id}\n").as_bytes()),
            _ => Ok(()),
        }
        .with_context(|| self.unwritable())
    }

    /// What other processes have pinned. It holds for as long as the `gc` lock does.
    pub(super) fn pinned(&self, _gate: &File) -> Result<BTreeSet<ArtifactId>> {
        let own = self
            .pins
            .lock()
            .expect("pinning does not panic")
            .file
            .as_ref()
            .map(|file| file.path().to_owned());
        let mut ids = BTreeSet::new();
        for path in self.entries("pins")?.iter().map(|name| self.root.join("pins").join(name)) {
            let Ok(file) = File::open(&path) else { continue };
            if file.try_lock_shared().is_ok() {
                fs::remove_file(&path).ok();
            } else if Some(&path) != own.as_ref() {
                let (text, mut held) = (std::io::read_to_string(file)?, BTreeSet::new());
                for line in text.lines() {
                    match line.strip_prefix('-') {
                        Some(released) => held.remove(released),
                        None => held.insert(line),
                    };
                }
                ids.extend(held.into_iter().filter_map(|id| id.to_owned().try_into().ok()));
            }
        }
        Ok(ids)
    }

    /// Deletes an artifact unless it is named or another process needs it.
    pub(crate) fn evict(&self, id: &ArtifactId) -> Result<()> {
        let (bin, gate) = (self.bin()?, self.lock("gc", || ())?);
        if self.holds(id)
            && !self.pinned(&gate)?.contains(id)
            && !self.names()?.values().any(|named| named == id)
        {
            fs::rename(self.path(id), bin.path().join("evicted"))?;
        }
        Ok(())
    }

    /// A folder that is deleted when it is dropped. What is moved there leaves the store at once and whole.
    pub(super) fn bin(&self) -> Result<TempDir> {
        tempfile::tempdir_in(self.folder("tmp")?).with_context(|| self.unwritable())
    }
}
