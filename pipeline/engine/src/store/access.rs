//! Who may read and write. Files follow the umask, so that several users can share a store.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use tempfile::NamedTempFile;

use super::Store;

const READ_BY_ALL: u32 = 0o444;

impl Store {
    pub(super) fn cannot_write(&self, path: &Path, error: io::Error) -> Error {
        let hint = "for a shared store, its owners run `chmod -R g+rwX` on it, and everyone sets `umask 002`";
        explained(format!("cannot write to the store {}", self.root.display()), path, error, hint)
    }

    /// A new file in one of the store's folders, which is removed unless it is persisted.
    pub(super) fn temporary_file(&self, folder: &str) -> Result<NamedTempFile> {
        let folder = self.folder(folder)?;
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&folder);
        file.map_err(|error| self.cannot_write(&folder, error))
    }
}

pub(crate) fn cannot_read(path: &Path, error: io::Error) -> Error {
    explained(
        format!("cannot read {}", path.display()),
        path,
        error,
        "its owner can share it with `chmod -R g+rX`",
    )
}

/// `None` if there is no such file. One that cannot be read is an error, and is never taken to be absent.
pub(super) fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match looking_twice(path, |path| std::fs::read(path)) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(cannot_read(path, error)),
    }
}

/// NFS remembers for up to a minute that a name was absent, though another machine may have made it since.
/// Opening its folder makes the client ask the server again.
pub(super) fn looking_twice<T>(path: &Path, look: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match look(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            // The folder may be new too.
            let is_listed = path.ancestors().skip(1).take(2).any(|folder| folder.read_dir().is_ok());
            if is_listed { look(path) } else { Err(error) }
        }
        found => found,
    }
}

fn explained(failure: String, path: &Path, error: io::Error, hint: &str) -> Error {
    let nearest = path.ancestors().find_map(|place| Some((place, place.metadata().ok()?)));
    match nearest {
        Some((place, found)) if error.kind() == ErrorKind::PermissionDenied => anyhow!(
            "{failure}: permission denied, as {} has mode {:o} and belongs to user {} and group {}\nhint: {hint}",
            place.display(),
            found.mode() & 0o7777,
            found.uid(),
            found.gid()
        ),
        _ => Error::new(error).context(failure),
    }
}

/// Makes a file read-only, for all who may read `draft`. Libraries make some files private, and a new
/// folder's mode shows the umask.
pub(super) fn seal(path: &Path, draft: &Path) -> Result<()> {
    let file = File::open(path)?;
    let found = file.metadata()?;
    let readers = draft.metadata()?.mode() & READ_BY_ALL;
    if found.nlink() > 1 && found.permissions().readonly() {
        // A hard link to a committed file is on the disk already, and may be another user's.
        if found.mode() & readers != readers {
            file.set_permissions(Permissions::from_mode(found.mode() | readers)).ok();
        }
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(readers))?;
    Ok(file.sync_all()?)
}
