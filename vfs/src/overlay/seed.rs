//! Starting from where an earlier draft ended.

use rustix::io::Errno;

use super::node::{Area, Body, Contents, Directory};
use super::{NodeId, Overlay, Result};
use crate::{BlobStore, ChangeKind, Diff, Entry, Kind, RelPath};

impl Overlay {
    /// Applies a diff that holds for the base, so that this overlay's diff includes it.
    pub fn seed(&mut self, diff: &Diff, blobs: BlobStore) -> Result<()> {
        self.inherited = blobs;
        let replaced = diff.changes().iter().rev().filter(|change| change.kind() != ChangeKind::Metadata);
        for change in replaced.filter(|change| change.before.is_some()) {
            let (parent, name) = self.parent_of(&change.path)?;
            let node = self.lookup(parent, name)?.ok_or(Errno::STALE)?;
            self.remove(parent, name, node)?;
        }
        for change in diff.changes() {
            let Some(after) = &change.after else { continue };
            let (parent, name) = self.parent_of(&change.path)?;
            match (self.lookup(parent, name)?, change.kind()) {
                (Some(node), ChangeKind::Metadata) => {
                    self.nodes[node].metadata.mode = after.mode();
                    self.mark_changed(node);
                }
                (None, ChangeKind::Create | ChangeKind::Modify) => {
                    let node = self.node_for(after, parent, name);
                    self.attach(parent, name, node)?;
                }
                _ => return Err(Errno::STALE.into()),
            }
        }
        Ok(())
    }

    fn node_for(&mut self, entry: &Entry, parent: NodeId, name: &[u8]) -> NodeId {
        let body = match entry {
            Entry::File { blob, .. } => Body::File(Contents::Inherited(*blob)),
            Entry::Directory { .. } => Body::directory(Directory::empty(parent, name)),
            Entry::Symlink { target } => Body::Symlink(target.as_slice().into()),
            Entry::Special { .. } => Body::Special,
        };
        let node = self.new_node(entry.kind(), entry.mode(), body, Area::Writable);
        if let Entry::File { size, .. } = entry {
            self.nodes[node].metadata.size = *size;
        }
        node
    }

    fn parent_of<'a>(&mut self, path: &'a RelPath) -> Result<(NodeId, &'a [u8])> {
        let mut names = path.components();
        let last = names.next_back().ok_or(Errno::INVAL)?;
        let parent = names.try_fold(self.home, |parent, name| -> Result<NodeId> {
            Ok(self.lookup(parent, name)?.filter(|node| self.kind(*node) == Kind::Directory).ok_or(Errno::STALE)?)
        })?;
        Ok((parent, last))
    }
}
