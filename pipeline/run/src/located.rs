//! An artifact, wherever a user has it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use lsi_engine::{Artifact, Store};
use lsi_share::bundle;
use tempfile::TempDir;

/// `gc` leaves it alone for as long as this lives.
pub struct Located {
    pub store: Store,
    pub artifact: Artifact,
    /// The store that an exported file was unpacked into.
    _scratch: Option<TempDir>,
}

impl Located {
    /// From a name or an id in `store`, an artifact's folder in any store, or a file from `lsi export`.
    pub fn new(store: &Store, reference: &str) -> Result<Self> {
        let path = Path::new(reference);
        let located = match store.find(reference) {
            Ok(artifact) => Self { store: store.clone(), artifact, _scratch: None },
            Err(_) if path.is_dir() => {
                let failure = || format!("{reference} is not the folder of an artifact in a store");
                let (store, artifact) = Store::holding(path).with_context(failure)?;
                Self { store, artifact, _scratch: None }
            }
            Err(_) if path.is_file() => {
                Self::unpack(path).with_context(|| format!("cannot read {reference}"))?
            }
            Err(error) => {
                ensure!(!reference.contains(['/', '.']), "there is no file or folder {reference}");
                return Err(error);
            }
        };
        // A store that cannot be written to has no `gc` running either.
        located.store.pin([&located.artifact.id]).ok();
        Ok(located)
    }

    fn unpack(path: &Path) -> Result<Self> {
        let scratch = TempDir::new()?;
        let store = Store::open(scratch.path())?;
        let artifact = store.artifact(&bundle::import(&store, path)?.id)?;
        Ok(Self { store, artifact, _scratch: Some(scratch) })
    }
}
