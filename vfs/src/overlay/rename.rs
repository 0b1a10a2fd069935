//! `rename(2)`, with its errors in Linux's order.

use rustix::fs::Access;
use rustix::io::Errno;

use super::resolve::Last;
use super::{NodeId, Overlay, Place, Result};
use crate::Kind;

impl Overlay {
    /// Fails as [`rename`](Self::rename) would. Returns what would move: nothing if both places hold one node.
    pub fn check_rename(&mut self, from: &Place, to: &Place) -> Result<Option<NodeId>> {
        if from.last != Last::Name || to.last != Last::Name {
            return Err(Errno::BUSY.into());
        }
        let node = from.node.ok_or(Errno::NOENT)?;
        let is_directory = self.kind(node) == Kind::Directory;
        if self.is_removed(to.parent) {
            return Err(Errno::NOENT.into());
        } else if self.holds(node, to.parent) {
            return Err(Errno::INVAL.into());
        } else if to.node.is_some_and(|replaced| self.holds(replaced, from.parent)) {
            return Err(Errno::NOTEMPTY.into());
        } else if !is_directory && (from.trailing_slash || to.trailing_slash) {
            return Err(Errno::NOTDIR.into());
        } else if to.node == Some(node) {
            return Ok(None);
        }
        self.check_changeable(from.parent)?;
        self.check_changeable(to.parent)?;
        match to.node.map(|replaced| self.kind(replaced) == Kind::Directory) {
            Some(false) if is_directory => return Err(Errno::NOTDIR.into()),
            Some(true) if !is_directory => return Err(Errno::ISDIR.into()),
            _ => {}
        }
        if is_directory && from.parent != to.parent {
            self.require(node, Access::WRITE_OK)?;
        }
        for end in std::iter::once(node).chain(to.node) {
            self.refuse_device(end)?;
            if self.nodes[end].as_directory().is_ok_and(|directory| directory.pinned) {
                return Err(Errno::BUSY.into());
            }
        }
        if let Some(replaced) = to.node.filter(|_| is_directory) {
            self.check_empty(replaced)?;
        }
        Ok(Some(node))
    }

    /// Moves an entry, replacing what is at `to`.
    pub fn rename(&mut self, from: &Place, to: &Place) -> Result<()> {
        let Some(node) = self.check_rename(from, to)? else { return Ok(()) };
        self.load_tree(node)?;
        if let Some(replaced) = to.node {
            self.remove(to.parent, to.name(), replaced)?;
        }
        self.detach(from.parent, from.name(), node)?;
        self.attach(to.parent, to.name(), node)
    }

    /// Whether `directory` is `ancestor` or lies beneath it.
    fn holds(&self, ancestor: NodeId, mut directory: NodeId) -> bool {
        while directory != ancestor && directory != NodeId::TOP {
            directory = self.nodes[directory].as_directory().map_or(NodeId::TOP, |directory| directory.parent);
        }
        directory == ancestor
    }

    /// Looks up everything beneath a directory, since the diff names each entry that moves.
    fn load_tree(&mut self, top: NodeId) -> Result<()> {
        let mut pending = vec![top];
        while let Some(node) = pending.pop() {
            self.refuse_device(node)?;
            if self.kind(node) == Kind::Directory {
                self.load_listing(node, u64::MAX)?;
                let names: Vec<Box<[u8]>> = self.entries(node).map(|(name, _)| name.into()).collect();
                for name in names {
                    pending.extend(self.lookup(node, &name)?);
                }
            }
        }
        Ok(())
    }
}
