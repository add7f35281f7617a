use std::fmt;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The hash of an artifact's content.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ArtifactId(pub(crate) String);

impl ArtifactId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Enough of the id to type.
    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}

impl fmt::Display for ArtifactId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The first 128 bits of the BLAKE3 hash of a value's JSON. Its maps must be ordered.
pub(crate) fn of_value(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("recipes and listings are plain data");
    blake3::hash(&json).to_hex()[..32].to_owned()
}

/// The full hash, as `b3sum` prints it.
pub(crate) fn of_file(path: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    File::open(path)
        .and_then(|file| hasher.update_reader(file).map(drop))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(hasher.finalize().to_hex().to_string())
}
