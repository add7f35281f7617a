//! Finding damage, and taking it out of the way.

use std::fs;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;
use walkdir::WalkDir;

use super::{PROVENANCE, Provenance, Store};
use crate::digest::{self, ArtifactId};

/// Where damaged things go. Only `gc` deletes them.
pub(super) const DAMAGED: &str = "damaged";

#[derive(Debug, Serialize)]
pub struct Damage {
    /// Within the store.
    pub path: String,
    pub problems: Vec<String>,
}

impl Store {
    /// Fails if any byte of an artifact has changed. A process checks each artifact once.
    pub fn verify(&self, id: &ArtifactId) -> Result<()> {
        if self.sound.lock().expect("no panic").contains(id) {
            return Ok(());
        }
        if let Some(Damage { problems, .. }) = self.damage_of(id) {
            bail!(
                "artifact {} is damaged: {}\nhint: `lsi verify --mend` sets it aside, and the next run or pull replaces it",
                id.short(),
                problems[0]
            );
        }
        self.artifact(id).map(|_| self.mark_sound(id))
    }

    pub(super) fn mark_sound(&self, id: &ArtifactId) {
        self.sound.lock().expect("no panic").insert(id.clone());
    }

    pub fn damage_of(&self, id: &ArtifactId) -> Option<Damage> {
        let (folder, mut problems) = (self.path(id), Vec::new());
        let bytes = fs::read(folder.join(PROVENANCE)).ok();
        let read = bytes.as_ref().and_then(|bytes| serde_json::from_slice::<Provenance>(bytes).ok());
        match read.filter(|read| read.id() == *id && read.is_intact() && bytes == Some(read.to_bytes())) {
            None => problems
                .push(format!("{PROVENANCE} {}", if bytes.is_some() { "has changed" } else { "is missing" })),
            Some(Provenance { files, .. }) => {
                let check = |(name, hash): (&String, &String)| match digest::of_file(&folder.join(name)) {
                    Ok(found) if found == *hash => None,
                    Ok(_) => Some(format!("{name} has changed or is cut short")),
                    Err(_) if !folder.join(name).exists() => Some(format!("{name} is missing")),
                    Err(error) => Some(format!("{name} cannot be read ({})", error.root_cause())),
                };
                problems = files.par_iter().filter_map(check).collect();
                // Zarr would read a stray chunk. Hidden files, such as a file manager's, mean nothing to it.
                let present = WalkDir::new(&folder)
                    .into_iter()
                    .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
                let present = present.flatten().filter(|entry| !entry.file_type().is_dir());
                let names = present.filter_map(|entry| {
                    Some(entry.path().strip_prefix(&folder).ok()?.to_string_lossy().into_owned())
                });
                let strays = names.filter(|name| name != PROVENANCE && !files.contains_key(name));
                problems.extend(strays.map(|name| format!("{name} does not belong to it")));
            }
        }
        // It may have been deleted meanwhile, which is no damage.
        (!problems.is_empty() && self.holds(id)).then(|| Damage { path: format!("artifacts/{id}"), problems })
    }

    /// Keys and names that hold no id.
    pub fn damaged_records(&self) -> Result<Vec<Damage>> {
        let mut found = Vec::new();
        for folder in ["keys", "names"] {
            let broken =
                self.entries(folder)?.into_par_iter().filter(|name| self.read_record(folder, name).is_none());
            found.par_extend(broken.map(|name| Damage {
                path: format!("{folder}/{name}"),
                problems: vec!["it holds no id".to_owned()],
            }));
        }
        Ok(found)
    }

    pub fn set_aside(&self, damage: &Damage) -> Result<()> {
        let place = tempfile::tempdir_in(self.folder(DAMAGED)?)?.keep();
        Ok(fs::rename(self.root.join(&damage.path), place.join(damage.path.replace('/', "-")))?)
    }
}
