//! Reading and writing files. A write changes a buffer in place.

use std::sync::Arc;

use rustix::fs::Access;
use rustix::io::Errno;

use super::node::{Body, Contents};
use super::{NodeId, Overlay, Result};
use crate::BLOCK_BYTES;

impl Overlay {
    /// Up to `len` bytes from `offset`.
    pub fn read(&mut self, node: NodeId, offset: u64, len: u64) -> Result<Vec<u8>> {
        let end = offset.saturating_add(len).min(self.size(node));
        let origin = match &self.nodes[node].body {
            Body::File(Contents::Base(origin)) => *origin,
            Body::Null => return Ok(Vec::new()),
            _ => return Ok(self.read_all(node)?.get(offset as usize..end as usize).unwrap_or_default().to_vec()),
        };
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(end.saturating_sub(offset) as usize).map_err(|_| Errno::NOMEM)?;
        let mut position = offset;
        while position < end {
            let block = self.layers[origin.layer].block(origin.seen, position / BLOCK_BYTES)?;
            let rest = &block[(position % BLOCK_BYTES) as usize..];
            let taken = rest.len().min((end - position) as usize);
            bytes.extend_from_slice(&rest[..taken]);
            position += taken as u64;
        }
        Ok(bytes)
    }

    /// The whole of a file, without a copy where that is possible.
    pub fn read_all(&mut self, node: NodeId) -> Result<Arc<Vec<u8>>> {
        let size = self.size(node);
        match &self.nodes[node].body {
            Body::File(Contents::Own(bytes)) => Ok(Arc::clone(bytes)),
            Body::File(Contents::Inherited(id)) => {
                let bytes = self.inherited.get(*id)?;
                self.nodes[node].body = Body::File(Contents::Own(Arc::clone(&bytes)));
                Ok(bytes)
            }
            Body::File(Contents::Base(origin)) if (1..=BLOCK_BYTES).contains(&size) => {
                self.layers[origin.layer].block(origin.seen, 0)
            }
            Body::File(Contents::Base(_)) | Body::Null => self.read(node, 0, size).map(Arc::new),
            Body::Directory(_) => Err(Errno::ISDIR.into()),
            Body::Symlink(_) | Body::Special => Err(Errno::INVAL.into()),
        }
    }

    /// Frees the copy of a file of the base that is unlikely to be read again.
    pub fn release(&mut self, node: NodeId) {
        if let Body::File(Contents::Base(origin)) = self.nodes[node].body {
            self.layers[origin.layer].uncache(origin.seen);
        }
    }

    /// The bytes that must be read before a file can be changed in place.
    pub fn unloaded_bytes(&self, node: NodeId) -> u64 {
        match self.nodes[node].body {
            Body::File(Contents::Base(_) | Contents::Inherited(_)) => self.nodes[node].metadata.size,
            _ => 0,
        }
    }

    /// Fails unless a node's mode lets it be read.
    pub fn check_readable(&self, node: NodeId) -> Result<()> {
        self.require(node, Access::READ_OK)
    }

    /// Whether a node is `/dev/null`.
    pub fn is_null(&self, node: NodeId) -> bool {
        matches!(self.nodes[node].body, Body::Null)
    }

    /// Writes `data` at `offset`. A gap reads as zeros.
    pub fn write(&mut self, node: NodeId, offset: u64, data: &[u8]) -> Result<()> {
        if data.is_empty() || self.is_null(node) {
            return Ok(());
        }
        let end = offset.checked_add(data.len() as u64).and_then(|end| usize::try_from(end).ok()).ok_or(Errno::FBIG)?;
        self.edit(node, |bytes| {
            bytes.try_reserve(end.saturating_sub(bytes.len())).map_err(|_| Errno::NOSPC)?;
            bytes.resize(bytes.len().max(end), 0);
            bytes[offset as usize..end].copy_from_slice(data);
            Ok(())
        })
    }

    /// Sets a file's length. Only what is kept is read.
    pub fn truncate(&mut self, node: NodeId, len: u64) -> Result<()> {
        match &self.nodes[node].body {
            Body::File(_) if len == 0 => self.replace(node, Arc::default()),
            Body::File(Contents::Base(_)) if len < self.nodes[node].metadata.size => {
                let kept = self.read(node, 0, len)?;
                self.replace(node, Arc::new(kept))
            }
            Body::Null => Err(Errno::INVAL.into()),
            _ => self.edit(node, |bytes| {
                let len = usize::try_from(len).map_err(|_| Errno::FBIG)?;
                bytes.try_reserve(len.saturating_sub(bytes.len())).map_err(|_| Errno::NOSPC)?;
                bytes.resize(len, 0);
                Ok(())
            }),
        }
    }

    /// Gives a file new contents, without reading the old.
    pub fn replace(&mut self, node: NodeId, bytes: Arc<Vec<u8>>) -> Result<()> {
        let file = &mut self.nodes[node];
        match &mut file.body {
            Body::File(contents) => {
                file.metadata.size = bytes.len() as u64;
                *contents = Contents::Own(bytes);
                self.mark_modified(node);
                Ok(())
            }
            Body::Null => Ok(()),
            Body::Directory(_) => Err(Errno::ISDIR.into()),
            Body::Symlink(_) | Body::Special => Err(Errno::INVAL.into()),
        }
    }

    fn edit(&mut self, node: NodeId, change: impl FnOnce(&mut Vec<u8>) -> Result<(), Errno>) -> Result<()> {
        let mut bytes = self.read_all(node)?;
        // Dropping the node's own reference leaves the buffer unshared, so it is not copied.
        self.nodes[node].body = Body::File(Contents::Own(Arc::default()));
        let outcome = change(Arc::make_mut(&mut bytes));
        self.replace(node, bytes)?;
        Ok(outcome?)
    }
}
