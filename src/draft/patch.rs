//! A draft's changes as text.

use std::path::PathBuf;

use draftrun_vfs::{ChangeKind, Patch, PatchLine};

use super::{Draft, host_path};
use crate::Error;

/// How much one file changes: see [`Draft::file_stats`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileStat {
    /// Relative to the folder.
    pub path: PathBuf,
    /// Where it was, if it moves.
    pub renamed_from: Option<PathBuf>,
    /// What happens to the path.
    pub kind: ChangeKind,
    /// Lines added.
    pub added: u64,
    /// Lines removed.
    pub removed: u64,
    /// Whether it has no lines to count.
    pub binary: bool,
    /// In bytes.
    pub size_before: u64,
    /// In bytes.
    pub size_after: u64,
}

impl Draft {
    /// The changes as a git-style patch for a person, with everything escaped that a terminal would obey.
    ///
    /// # Errors
    ///
    /// [`Error::Damaged`] if stored contents are corrupt, and [`Error::Blob`] if they were too large to store and
    /// the folder no longer has them.
    pub fn patch(&self) -> Result<String, Error> {
        self.patch_lines().try_fold(String::new(), |text, line| Ok(text + &line?.text + "\n"))
    }

    /// The lines of [`Draft::patch`] with their roles, for colouring. Each file is compared only when it is reached.
    pub fn patch_lines(&self) -> impl Iterator<Item = Result<PatchLine, Error>> {
        Patch::new(self.diff(), self.blobs()).lines().map(|line| line.map_err(|error| self.blob_error(error)))
    }

    /// The exact patch, for `git apply`.
    ///
    /// # Errors
    ///
    /// As for [`Draft::patch`].
    pub fn patch_bytes(&self) -> Result<Vec<u8>, Error> {
        Patch::new(self.diff(), self.blobs()).to_bytes().map_err(|error| self.blob_error(error))
    }

    /// The lines added and removed in each file of the patch.
    ///
    /// # Errors
    ///
    /// As for [`Draft::patch`].
    pub fn file_stats(&self) -> Result<Vec<FileStat>, Error> {
        let stats = Patch::new(self.diff(), self.blobs()).stats().map_err(|error| self.blob_error(error))?;
        let stats = stats.into_iter().map(|stat| FileStat {
            path: host_path(&stat.path).to_owned(),
            renamed_from: stat.renamed_from.map(|path| host_path(&path).to_owned()),
            kind: stat.kind,
            added: stat.added,
            removed: stat.removed,
            binary: stat.binary,
            size_before: stat.size_before,
            size_after: stat.size_after,
        });
        Ok(stats.collect())
    }
}
