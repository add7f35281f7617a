//! An artifact's tables and arrays, with an agent's rounds end to end.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use lsi_artifacts::array::AnyReader;
use lsi_artifacts::pairs::pair_sets;

use crate::Located;

/// These have a row for each of `zoom`'s frames, and do not repeat the frames.
const ON_ZOOMED_FRAMES: [&str; 3] = ["embed", "score", "fuse"];

/// The parts of each table or array, by its name.
pub type Parts = BTreeMap<String, Vec<PathBuf>>;

pub struct Dataset {
    pub located: Located,
    pub tables: Parts,
    pub arrays: Parts,
}

impl Dataset {
    pub fn new(located: Located) -> Result<Self> {
        let Located { store, artifact, .. } = &located;
        store.verify(&artifact.id)?;
        let mut folders = pair_sets(&artifact.path)?;
        folders.push(artifact.path.clone());
        folders.dedup();
        if ON_ZOOMED_FRAMES.contains(&artifact.name.as_str())
            && let Some(zoom) = artifact.provenance.lineage.get("zoom").filter(|id| store.holds(id))
        {
            store.pin([zoom]).ok();
            store.verify(zoom)?;
            folders.push(store.path(zoom));
        }
        Ok(Self { tables: parts(&folders, ".parquet")?, arrays: parts(&folders, ".zarr")?, located })
    }
}

fn parts(folders: &[PathBuf], ending: &str) -> Result<Parts> {
    let mut parts = Parts::new();
    for folder in folders {
        for entry in folder.read_dir()? {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(ending) {
                parts.entry(name.to_owned()).or_default().push(entry.path());
            }
        }
    }
    Ok(parts)
}

/// Arrays of one type and one shape of row, end to end.
pub struct Joined {
    /// Each with the rows that it holds.
    parts: Vec<(Range<usize>, AnyReader)>,
}

impl Joined {
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        ensure!(!paths.is_empty(), "an array has at least one part");
        let mut joined = Self { parts: Vec::new() };
        for path in paths {
            let reader = AnyReader::open(path.as_ref())?;
            joined.parts.push((joined.rows()..joined.rows() + reader.rows(), reader));
        }
        Ok(joined)
    }

    pub fn rows(&self) -> usize {
        self.parts.last().map_or(0, |(rows, _)| rows.end)
    }

    /// It tells the type and the shape of a row.
    pub fn first(&self) -> &AnyReader {
        &self.parts[0].1
    }

    pub fn read(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for (held, reader) in
            self.parts.iter().filter(|(held, _)| held.start < rows.end && rows.start < held.end)
        {
            let own = rows.start.max(held.start) - held.start..rows.end.min(held.end) - held.start;
            bytes.extend(reader.read_bytes(own)?);
        }
        Ok(bytes)
    }
}
