//! Inodes, and the directories that name them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustix::io::Errno;

use super::layer::Fetched;
use crate::{BlobId, Kind, Metadata};

/// A file, directory or other inode of one [`Overlay`](super::Overlay).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub(super) usize);

impl NodeId {
    /// The directory `/`.
    pub(super) const TOP: Self = Self(0);
}

pub(super) struct Node {
    pub metadata: Metadata,
    pub area: Area,
    /// Where in a base it came from, wherever it has been moved since.
    pub origin: Option<Origin>,
    pub body: Body,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Area {
    /// The workspace and `/tmp`.
    Writable,
    ReadOnly,
    /// What only leads to the mounts: it can be passed through, but not listed or changed.
    Scaffold,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    pub layer: usize,
    pub seen: usize,
}

pub(super) enum Body {
    File(Contents),
    Directory(Box<Directory>),
    Symlink(Box<[u8]>),
    Special,
    /// `/dev/null`.
    Null,
}

impl Body {
    pub fn directory(directory: Directory) -> Self {
        Self::Directory(Box::new(directory))
    }
}

pub(super) enum Contents {
    Base(Origin),
    /// From the draft that this run is stacked on, and not yet read.
    Inherited(BlobId),
    Own(Arc<Vec<u8>>),
}

pub(super) struct Directory {
    pub entries: BTreeMap<Box<[u8]>, Slot>,
    /// Whether `entries` has every name. It then holds no `Absent`.
    pub complete: bool,
    /// A mount point, or on the way to one.
    pub pinned: bool,
    pub removed: bool,
    pub parent: NodeId,
    pub name: Box<[u8]>,
}

pub(super) enum Slot {
    Absent,
    /// Known only from the base's listing.
    Listed(Kind),
    /// Read ahead, and in the read set only once it is looked up.
    Fetched(Box<Fetched>),
    Node(NodeId),
}

impl Directory {
    pub fn empty(parent: NodeId, name: &[u8]) -> Self {
        Self { entries: BTreeMap::new(), complete: true, pinned: false, removed: false, parent, name: name.into() }
    }

    pub fn set(&mut self, name: &[u8], slot: Slot) {
        if self.complete && matches!(slot, Slot::Absent) {
            self.entries.remove(name);
        } else if let Some(known) = self.entries.get_mut(name) {
            *known = slot;
        } else {
            self.entries.insert(name.into(), slot);
        }
    }
}

impl Node {
    pub fn as_directory(&self) -> Result<&Directory, Errno> {
        match &self.body {
            Body::Directory(directory) => Ok(directory),
            _ => Err(Errno::NOTDIR),
        }
    }

    pub fn as_directory_mut(&mut self) -> Result<&mut Directory, Errno> {
        match &mut self.body {
            Body::Directory(directory) => Ok(directory),
            _ => Err(Errno::NOTDIR),
        }
    }
}
