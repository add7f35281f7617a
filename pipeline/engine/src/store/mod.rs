//! The folder of artifacts. `docs/store.md` describes its layout.

mod access;
mod artifact;
mod branches;
mod commit;
mod gc;
mod incoming;
mod pins;
mod records;
mod verify;
mod worth;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
pub use artifact::{Artifact, Provenance, STORE_FILES, check_format};
use artifact::{FORMAT, HEADER, Header, PROVENANCE};
pub(crate) use branches::Branch;
pub(crate) use commit::abandon_drafts;
pub use gc::{Garbage, Limits};
pub use incoming::{Incoming, Listing, Wanted};
pub use records::check_name;
use serde::de::DeserializeOwned;
pub use verify::Damage;

use crate::digest::ArtifactId;

/// Holds the store's format version. A store without it has version 1.
const VERSION: &str = "format";

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    pins: Arc<Mutex<pins::Pins>>,
    /// The artifacts whose every byte this process has hashed.
    sound: Arc<Mutex<BTreeSet<ArtifactId>>>,
}

impl Store {
    /// Nothing is created until something is written.
    pub fn open(root: &Path) -> Result<Self> {
        ensure!(!root.is_file(), "the store {} is a file, not a folder", root.display());
        let root = std::path::absolute(root).context("the store's path is empty")?;
        if root.join(VERSION).is_file() {
            check_format(format_args!("the store {}", root.display()), read_json(&root.join(VERSION))?)?;
        }
        Ok(Self { root, pins: Arc::default(), sound: Arc::default() })
    }

    /// The store that an artifact's folder is in, and that artifact.
    pub fn holding(folder: &Path) -> Result<(Self, Artifact)> {
        let folder = folder.canonicalize()?;
        let store = Self::open(folder.ancestors().nth(2).context("it is in no store")?)?;
        let artifact = store
            .artifact(&ArtifactId(folder.file_name().unwrap_or_default().to_string_lossy().into_owned()))?;
        Ok((store, artifact))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, id: &ArtifactId) -> PathBuf {
        self.root.join("artifacts").join(id.as_str())
    }

    pub fn holds(&self, id: &ArtifactId) -> bool {
        access::looking_twice(&self.path(id), Path::metadata).is_ok_and(|found| found.is_dir())
    }

    pub fn artifact(&self, id: &ArtifactId) -> Result<Artifact> {
        let path = self.path(id);
        let Header { format, name, layout } = read_json(&path.join(HEADER))?;
        check_format(format_args!("artifact {id}"), format)?;
        let provenance = read_json(&path.join(PROVENANCE))?;
        Ok(Artifact { id: id.clone(), name, format, path, layout, provenance })
    }

    pub fn ids(&self) -> Result<Vec<ArtifactId>> {
        Ok(self.entries("artifacts")?.into_iter().filter_map(|name| name.try_into().ok()).collect())
    }

    /// The artifact of this name, or the one whose id starts with `reference`.
    pub fn find(&self, reference: &str) -> Result<Artifact> {
        self.artifact(&self.resolve(reference)?)
    }

    /// As [`Self::find`], for an artifact that must be of one of these nodes.
    pub fn find_among(&self, reference: &str, kinds: &[&str]) -> Result<Artifact> {
        let artifact = self.find(reference)?;
        let found = artifact.name.as_str();
        ensure!(
            kinds.contains(&found),
            "{reference} is an artifact of `{found}`, not of `{}`",
            kinds.join("` or `")
        );
        Ok(artifact)
    }

    /// As [`Self::find`], without reading the artifact.
    pub fn resolve(&self, reference: &str) -> Result<ArtifactId> {
        if let Some(id) = self.named(reference)? {
            ensure!(self.holds(&id), "`{reference}` names artifact {id}, which has left the store");
            return Ok(id);
        }
        let prefix = reference.to_ascii_lowercase();
        ensure!(prefix.len() >= 4, "`{reference}` is too short for an id: give at least 4 of its characters");
        match &self.ids()?.into_iter().filter(|id| id.0.starts_with(&prefix)).collect::<Vec<_>>()[..] {
            [id] => Ok(id.clone()),
            [] => bail!("no artifact `{reference}` in {}\nhint: `lsi ls` lists them", self.root.display()),
            many => bail!("{} artifacts start with `{reference}`: give more of the id", many.len()),
        }
    }

    /// An artifact, last, with what belongs to it here: its parts, and if asked its ancestors and theirs.
    pub fn family(&self, artifact: Artifact, with_lineage: bool) -> Result<Vec<Artifact>> {
        let ancestors = artifact.provenance.lineage.values().filter(|id| with_lineage && self.holds(id));
        let mut wholes = ancestors.map(|id| self.artifact(id)).collect::<Result<Vec<_>>>()?;
        wholes.push(artifact);
        let parts: BTreeSet<_> = wholes.iter().flat_map(|whole| whole.provenance.parts()).collect();
        let parts = parts.into_iter().filter(|id| self.holds(id)).map(|id| self.artifact(id));
        Ok([parts.collect::<Result<_>>()?, wholes].concat())
    }

    /// The lock of whoever makes `key`, if it is free. The system frees the lock of a killed process.
    fn try_lock(&self, key: &str) -> Result<Result<File, File>> {
        let file = self.lock_file(key)?;
        Ok(if file.try_lock().is_ok() { Ok(file) } else { Err(file) })
    }

    /// Blocks until this process alone may make `key`.
    pub(crate) fn lock(&self, key: &str, on_wait: impl FnOnce()) -> Result<File> {
        self.try_lock(key)?.or_else(|file| {
            on_wait();
            Ok(file.lock().map(|()| file)?)
        })
    }

    fn lock_file(&self, key: &str) -> Result<File> {
        let path = self.folder("locks")?.join(key);
        // Network file systems lock only what is open for both.
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.map_err(|error| self.cannot_write(&path, error))
    }

    /// The names in one of the store's folders, sorted.
    fn entries(&self, folder: &str) -> Result<Vec<String>> {
        let folder = self.root.join(folder);
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| access::cannot_read(&folder, error))?,
        };
        let mut names: Vec<_> =
            entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        names.sort();
        Ok(names)
    }

    /// Creates it if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.root.join(name);
        fs::create_dir_all(&folder).map_err(|error| self.cannot_write(&folder, error))?;
        Ok(folder)
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).map_err(|error| access::cannot_read(path, error))?;
    serde_json::from_slice(&bytes).with_context(|| format!("cannot read {}", path.display()))
}
