use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use lsi_engine::{Artifact, ArtifactId, Listing, Store, Wanted};
use serde::Serialize;

/// An artifact with what travels with it, checked and ready to leave.
pub struct Parcel {
    /// The artifact itself is last.
    pub(crate) members: Vec<(Artifact, Listing)>,
    pub(crate) names: Vec<String>,
}

/// What a transfer did. What was there already does not count.
#[derive(Debug, Serialize)]
pub struct Moved {
    pub id: ArtifactId,
    pub name: String,
    pub artifacts: usize,
    pub files: usize,
    pub bytes: u64,
}

impl Moved {
    pub(crate) fn new(main: &Listing, artifacts: usize, files: &[Wanted]) -> Self {
        let (id, name) = (main.provenance.id(), main.provenance.recipe.name.clone());
        Self { id, name, artifacts, files: files.len(), bytes: files.iter().map(|file| file.bytes).sum() }
    }
}

impl Parcel {
    pub fn new(store: &Store, reference: &str, with_lineage: bool) -> Result<Self> {
        let family = store.family(store.find(reference)?, with_lineage)?;
        // A store that cannot be written to has no `gc` running either.
        store.pin(family.iter().map(|member| &member.id)).ok();
        let mut keys: BTreeMap<ArtifactId, Vec<String>> = BTreeMap::new();
        store.records()?.into_iter().for_each(|(key, id)| keys.entry(id).or_default().push(key));
        let list = |artifact: Artifact| {
            store.verify(&artifact.id)?;
            let ids = if artifact.is_part() { BTreeSet::new() } else { ancestry(store, &artifact) };
            let records = ids
                .iter()
                .flat_map(|id| keys.get(id).into_iter().flatten().map(move |key| (key.clone(), id.clone())));
            let listing = Listing { records: records.collect(), ..Listing::of(&artifact)? };
            Ok((artifact, listing))
        };
        let members: Vec<_> = family.into_iter().map(list).collect::<Result<_>>()?;
        let names = store.names()?.into_iter().filter(|(_, id)| *id == members[members.len() - 1].0.id);
        Ok(Self { names: names.map(|(name, _)| name).collect(), members })
    }

    /// An artifact without one of its folders, and with only these of its ancestors. No key leads to any of
    /// them, so no run takes it for the whole.
    pub fn trimmed(store: &Store, whole: &Artifact, folder: &str, ancestors: &[Artifact]) -> Result<Self> {
        let originals = || ancestors.iter().chain([whole]).map(|artifact| &artifact.id);
        store.pin(originals()).ok();
        originals().try_for_each(|id| store.verify(id))?;
        let members = ancestors.iter().cloned().chain([whole.trimmed(folder, ancestors)]);
        let members = members.map(|artifact| Listing::of(&artifact).map(|listing| (artifact, listing)));
        Ok(Self { members: members.collect::<Result<_>>()?, names: Vec::new() })
    }

    pub fn artifact(&self) -> &Artifact {
        &self.main().0
    }

    pub(crate) fn main(&self) -> &(Artifact, Listing) {
        &self.members[self.members.len() - 1]
    }

    /// Each distinct file, with a place where it is.
    pub(crate) fn files(&self) -> BTreeMap<Wanted, PathBuf> {
        let members = self.members.iter();
        members
            .flat_map(|(artifact, listing)| {
                listing.files().map(|(name, file)| (file, artifact.path.join(name)))
            })
            .collect()
    }
}

/// The ids of an artifact and of all that went into it, as far as the store still tells.
fn ancestry(store: &Store, artifact: &Artifact) -> BTreeSet<ArtifactId> {
    let (mut found, mut open) = (BTreeSet::new(), vec![artifact.id.clone()]);
    open.extend(artifact.provenance.lineage.values().cloned());
    while let Some(id) = open.pop() {
        if found.insert(id.clone()) {
            open.extend(
                store
                    .artifact(&id)
                    .into_iter()
                    .flat_map(|artifact| artifact.provenance.recipe.inputs)
                    .map(|(_, id)| id),
            );
        }
    }
    found
}
