//! The folder of artifacts. `docs/store.md` describes its layout.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::Layout;
use crate::digest::{self, ArtifactId};
use crate::recipe::Recipe;

const FORMAT: u32 = 1;
const HEADER: &str = "artifact.json";
const PROVENANCE: &str = "provenance.json";
/// What the store adds to the files that a node wrote.
pub const STORE_FILES: [&str; 2] = [HEADER, PROVENANCE];

/// Part of an artifact's content, so that equal files of different nodes stay different artifacts.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    layout: Option<Layout>,
}

/// How an artifact came to be. It is kept beside the content and never enters the id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    pub recipe: Recipe,
    /// The id of every named ancestor.
    pub lineage: BTreeMap<String, ArtifactId>,
    /// Seconds since 1970.
    pub created: u64,
    pub seconds: f64,
    /// Host, device and threads.
    pub machine: BTreeMap<String, String>,
    /// The hash of each file. The id is the hash of this table.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Artifact {
    pub id: ArtifactId,
    pub name: String,
    pub format: u32,
    pub path: PathBuf,
    pub layout: Option<Layout>,
    pub provenance: Provenance,
}

impl Artifact {
    /// Whether this is a shard, a round or the like, and not a named node's result.
    pub fn is_part(&self) -> bool {
        self.name.contains('.')
    }

    pub fn bytes(&self) -> u64 {
        self.provenance
            .files
            .keys()
            .filter_map(|file| self.path.join(file).metadata().ok())
            .map(|m| m.len())
            .sum()
    }
}

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// Nothing is created until something is written.
    pub fn open(root: &Path) -> Result<Self> {
        ensure!(!root.is_file(), "the store {} is a file, not a folder", root.display());
        Ok(Self { root: std::path::absolute(root).context("the store's path is empty")? })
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
        self.path(id).is_dir()
    }

    pub fn artifact(&self, id: &ArtifactId) -> Result<Artifact> {
        let path = self.path(id);
        let Header { format, name, layout } = read_json(&path.join(HEADER))?;
        ensure!(
            format <= FORMAT,
            "artifact {id} has format version {format}, and this lsi reads up to {FORMAT}\nhint: upgrade lsi"
        );
        let provenance = read_json(&path.join(PROVENANCE))?;
        Ok(Artifact { id: id.clone(), name, format, path, layout, provenance })
    }

    pub fn ids(&self) -> Result<Vec<ArtifactId>> {
        let entries = match fs::read_dir(self.root.join("artifacts")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot list the store {}", self.root.display()))?,
        };
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(names.filter(|name| name.bytes().all(|b| b.is_ascii_hexdigit())).map(ArtifactId).collect())
    }

    /// The artifact whose id starts with `reference`.
    pub fn find(&self, reference: &str) -> Result<Artifact> {
        let prefix = reference.to_ascii_lowercase();
        ensure!(prefix.len() >= 4, "`{reference}` is too short for an id: give at least 4 of its characters");
        match &self.ids()?.into_iter().filter(|id| id.0.starts_with(&prefix)).collect::<Vec<_>>()[..] {
            [id] => self.artifact(id),
            [] => bail!("no artifact `{reference}` in {}\nhint: `lsi ls` lists them", self.root.display()),
            many => bail!("{} artifacts start with `{reference}`: give more of the id", many.len()),
        }
    }

    /// The id that this key gave. The record outlives the artifact.
    pub(crate) fn recorded(&self, key: &str) -> Option<ArtifactId> {
        fs::read_to_string(self.root.join("keys").join(key)).ok().map(ArtifactId)
    }

    /// Blocks until this process alone may make `key`. The system frees the lock of a killed process.
    pub(crate) fn lock(&self, key: &str, on_wait: impl FnOnce()) -> Result<File> {
        let file = File::create(self.folder("locks")?.join(key)).with_context(|| self.unwritable())?;
        if file.try_lock().is_err() {
            on_wait();
            file.lock()?;
        }
        Ok(file)
    }

    /// Keeps an artifact from eviction while the returned file lives. `None` if it is gone.
    pub(crate) fn hold(&self, id: &ArtifactId) -> Option<File> {
        let folder = File::open(self.path(id)).ok()?;
        folder.lock_shared().ok()?;
        self.holds(id).then_some(folder)
    }

    /// Deletes an artifact unless a process holds it.
    pub(crate) fn evict(&self, id: &ArtifactId) -> Result<()> {
        let Ok(folder) = File::open(self.path(id)) else { return Ok(()) };
        if folder.try_lock().is_ok() && self.holds(id) {
            let bin = tempfile::tempdir_in(self.folder("tmp")?)?;
            fs::rename(self.path(id), bin.path().join("evicted"))?;
        }
        Ok(())
    }

    /// An empty folder to write in, cleared of whatever a killed run left. Needs the key's lock.
    pub(crate) fn draft(&self, key: &str) -> Result<Draft> {
        let draft = Draft(self.folder("tmp")?.join(key));
        if draft.0.exists() {
            fs::remove_dir_all(&draft.0)?;
        }
        fs::create_dir(&draft.0).with_context(|| self.unwritable())?;
        Ok(draft)
    }

    /// Hashes, syncs and renames a draft into place, and then records its key.
    pub(crate) fn commit(
        &self,
        draft: Draft,
        layout: Option<Layout>,
        mut provenance: Provenance,
    ) -> Result<ArtifactId> {
        let header = Header { format: FORMAT, name: provenance.recipe.name.clone(), layout };
        fs::write(draft.0.join(HEADER), serde_json::to_vec_pretty(&header)?)?;
        let entries = WalkDir::new(&draft.0).into_iter().collect::<Result<Vec<_>, _>>()?;
        let (folders, files): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.file_type().is_dir());
        provenance.files = (files.par_iter())
            .map(|file| {
                seal(file.path())?;
                let name = file.path().strip_prefix(&draft.0)?.to_string_lossy().into_owned();
                Ok((name, digest::of_file(file.path())?))
            })
            .collect::<Result<_>>()?;
        let id = ArtifactId(digest::of_value(&provenance.files));
        fs::write(draft.0.join(PROVENANCE), serde_json::to_vec_pretty(&provenance)?)?;
        seal(&draft.0.join(PROVENANCE))?;
        folders.iter().try_for_each(|folder| File::open(folder.path())?.sync_all())?;

        let artifacts = self.folder("artifacts")?;
        // Another key may have given the same bytes, in which case that artifact serves.
        fs::rename(&draft.0, self.path(&id))
            .or_else(|error| if self.holds(&id) { Ok(()) } else { Err(error) })?;
        File::open(artifacts)?.sync_all()?;
        self.write_record("keys", &provenance.recipe.key(), id.as_str())?;
        Ok(id)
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

    fn write_record(&self, folder: &str, name: &str, text: &str) -> Result<()> {
        let readable = fs::Permissions::from_mode(0o644);
        let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(self.folder("tmp")?)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.folder(folder)?.join(name))?;
        Ok(())
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.root.join(name);
        fs::create_dir_all(&folder).with_context(|| self.unwritable())?;
        Ok(folder)
    }

    fn unwritable(&self) -> String {
        format!("cannot write to the store {}", self.root.display())
    }
}

/// A folder being written. It is removed unless it was committed.
pub(crate) struct Draft(pub PathBuf);

impl Drop for Draft {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

fn seal(path: &Path) -> Result<()> {
    let file = File::open(path)?;
    let mut permissions = file.metadata()?.permissions();
    // A hard link to a committed file is sealed already, and may be another user's.
    if !permissions.readonly() {
        permissions.set_readonly(true);
        file.set_permissions(permissions)?;
        file.sync_all()?;
    }
    Ok(())
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
