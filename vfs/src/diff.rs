//! The canonical diff: the net change, whatever route led to it.

use serde::{Deserialize, Serialize};

use crate::digest::hash_value;
use crate::{BlobId, DiffDigest, Kind, RelPath};

/// What stands at a path, as far as a diff is concerned. Modes are the twelve permission bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Entry {
    File {
        mode: u32,
        size: u64,
        blob: BlobId,
    },
    Directory {
        mode: u32,
    },
    Symlink {
        #[serde(with = "serde_bytes")]
        target: Vec<u8>,
    },
    /// A FIFO or a socket. A device is never part of a diff.
    Special {
        kind: Kind,
        mode: u32,
    },
}

impl Entry {
    /// The entry's type.
    pub fn kind(&self) -> Kind {
        match self {
            Self::File { .. } => Kind::File,
            Self::Directory { .. } => Kind::Directory,
            Self::Symlink { .. } => Kind::Symlink,
            Self::Special { kind, .. } => *kind,
        }
    }

    /// The permission bits; a symlink's are always `0o777`.
    pub fn mode(&self) -> u32 {
        match self {
            Self::File { mode, .. } | Self::Directory { mode } | Self::Special { mode, .. } => *mode,
            Self::Symlink { .. } => 0o777,
        }
    }

    /// The contents, if this is a file.
    pub fn blob(&self) -> Option<BlobId> {
        match self {
            Self::File { blob, .. } => Some(*blob),
            _ => None,
        }
    }
}

/// What happens to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It did not exist before.
    Create,
    /// Its contents, link target or type change.
    Modify,
    /// It no longer exists.
    Delete,
    /// Only its mode changes.
    Metadata,
}

/// One path's state before and after. The two always differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Change {
    pub path: RelPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    /// What happens to the path.
    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Create,
            (_, None) => ChangeKind::Delete,
            (Some(before), Some(after)) => {
                let same_contents = before.kind() == after.kind() && before.blob() == after.blob();
                if same_contents && before.kind() != Kind::Symlink { ChangeKind::Metadata } else { ChangeKind::Modify }
            }
        }
    }
}

/// Changes sorted by path, one to a path. Every entry beneath a created, moved
/// or deleted directory has its own change, and the root has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    changes: Vec<Change>,
}

impl Diff {
    /// Sorts changes to distinct paths, and drops those that change nothing.
    pub fn new(changes: impl IntoIterator<Item = Change>) -> Self {
        let is_unread = |change: &Change| change.before.as_ref().and_then(Entry::blob) == Some(BlobId::UNREAD);
        let mut changes: Vec<_> =
            changes.into_iter().filter(|change| change.before != change.after || is_unread(change)).collect();
        changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Self { changes }
    }

    /// The changes, parents before their children.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The change to `path`.
    pub fn get(&self, path: &RelPath) -> Option<&Change> {
        let index = self.changes.binary_search_by(|change| change.path.cmp(path)).ok()?;
        Some(&self.changes[index])
    }

    /// Whether nothing changes.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The diff that undoes this one.
    pub fn reversed(&self) -> Self {
        let reverse = |Change { path, before, after }| Change { path, before: after, after: before };
        Self { changes: self.changes.iter().cloned().map(reverse).collect() }
    }

    /// The same for the same start and end state.
    pub fn digest(&self) -> DiffDigest {
        DiffDigest(hash_value("draftrun diff 1", self))
    }
}
