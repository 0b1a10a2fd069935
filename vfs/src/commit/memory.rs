//! Commits to a tree in memory.

use std::collections::HashMap;
use std::sync::Arc;

use super::check::{blob_error, prepare};
use super::disk::SET_ID;
use super::{Commit, CommitError, Progress};
use crate::blob::copy_file;
use crate::{Entry, MemoryTree};

impl MemoryTree {
    /// Checks that nothing is stale, then applies the diff, just as a commit to a folder does.
    pub fn commit(&mut self, commit: Commit<'_>) -> Result<(), CommitError> {
        prepare(self, &commit)?;
        let changes = commit.diff.changes();
        let in_tree: HashMap<_, _> =
            changes.iter().filter_map(|change| Some((change.before.as_ref()?.blob()?, &change.path))).collect();
        let data_of = |entry: &Option<Entry>| {
            let mut data = Vec::new();
            match entry {
                Some(Entry::File { blob, .. }) => match in_tree.get(blob) {
                    Some(path) => copy_file(self, path, *blob, &mut data).map(drop)?,
                    None => commit.blobs.copy_to(*blob, &mut data).map(drop)?,
                },
                Some(Entry::Symlink { target }) => data.clone_from(target),
                _ => {}
            }
            Ok(Arc::<[u8]>::from(data))
        };
        // All that can fail comes before the first change.
        let data: Vec<_> =
            changes.iter().map(|change| data_of(&change.after)).collect::<Result<_, _>>().map_err(blob_error)?;
        for (change, data) in changes.iter().zip(data) {
            match &change.after {
                Some(entry) => self.insert(change.path.clone(), entry.kind(), entry.mode() & !SET_ID, data),
                None => self.remove(&change.path),
            }
        }
        if let Some(report) = commit.progress {
            report(Progress { done: 1, total: 1 });
        }
        Ok(())
    }
}
