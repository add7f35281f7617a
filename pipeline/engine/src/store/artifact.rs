//! What the store knows of one artifact.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::Layout;
use crate::digest::{self, ArtifactId};
use crate::recipe::Recipe;

pub(crate) const FORMAT: u32 = 1;
pub(super) const HEADER: &str = "artifact.json";
pub(super) const PROVENANCE: &str = "provenance.json";
/// What the store adds to the files that a node wrote.
pub const STORE_FILES: [&str; 2] = [HEADER, PROVENANCE];

/// `what` is a store, an artifact or the like.
pub fn check_format(what: impl std::fmt::Display, format: u32) -> Result<()> {
    ensure!(
        format <= FORMAT,
        "{what} has format version {format}, and this lsi reads up to {FORMAT}\nhint: upgrade lsi"
    );
    Ok(())
}

/// Part of an artifact's content, so that equal files of different nodes stay different artifacts.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub format: u32,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<Layout>,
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
    /// The settings of the run that made a named node, as TOML.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// The hash of all the above. Early artifacts have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
}

impl Provenance {
    pub fn id(&self) -> ArtifactId {
        ArtifactId(digest::of_value(&self.files))
    }

    pub(super) fn sealed(mut self) -> Self {
        self.checksum = None;
        Self { checksum: Some(digest::of_value(&self)), ..self }
    }

    pub(super) fn is_intact(&self) -> bool {
        self.checksum.is_none() || self.checksum == self.clone().sealed().checksum
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("provenance is plain data")
    }

    /// The shards or rounds that it was joined from.
    pub fn parts(&self) -> impl Iterator<Item = &ArtifactId> {
        let is_own =
            |name: &str| name.strip_prefix(&self.recipe.name).is_some_and(|rest| rest.starts_with('.'));
        self.recipe.inputs.iter().filter(move |(name, _)| is_own(name)).map(|(_, id)| id)
    }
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

    /// The artifact that it would be without one of its folders, and with these among its ancestors.
    /// It has another id, and is in no store until it is imported.
    pub fn trimmed(&self, folder: &str, ancestors: &[Self]) -> Self {
        let mut provenance = self.provenance.clone();
        provenance.files.retain(|name, _| !Path::new(name).starts_with(folder));
        provenance.lineage.extend(ancestors.iter().map(|own| (own.name.clone(), own.id.clone())));
        Self { id: provenance.id(), provenance: provenance.sealed(), ..self.clone() }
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
