//! A tree that lives in memory.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::sync::Arc;

use rustix::io::Errno;

use super::{Base, BaseFile, Listing};
use crate::{Kind, Metadata, RelPath, Timestamp};

/// Files, directories and symlinks held in memory. Clones share their contents.
#[derive(Clone, Debug)]
pub struct MemoryTree {
    nodes: BTreeMap<RelPath, Node>,
    last_inode: u64,
}

#[derive(Clone, Debug)]
struct Node {
    metadata: Metadata,
    /// A file's contents or a symlink's text.
    data: Arc<[u8]>,
}

/// 2020-01-01: fixed so that runs repeat, and late enough for a ZIP archive.
const CREATED: Timestamp = Timestamp { seconds: 1_577_836_800, nanos: 0 };

impl Default for MemoryTree {
    fn default() -> Self {
        let mut tree = Self { nodes: BTreeMap::new(), last_inode: 0 };
        tree.put(RelPath::root(), Kind::Directory, 0o755, Arc::default());
        tree
    }
}

impl MemoryTree {
    /// Puts an entry at `path`, making its parents. `data` is a file's contents or a symlink's text.
    /// Whatever is in the way is replaced, but a directory that stays one keeps its entries.
    pub fn insert(&mut self, path: RelPath, kind: Kind, mode: u32, data: Arc<[u8]>) {
        let mut missing = Vec::new();
        let mut below = path.clone();
        while let Some((parent, _)) = below.split_last().filter(|(parent, _)| !self.is_directory(parent)) {
            missing.push(parent.clone());
            below = parent;
        }
        for parent in missing {
            self.put(parent, Kind::Directory, 0o755, Arc::default());
        }
        if kind != Kind::Directory {
            self.remove(&path);
        }
        if kind == Kind::Directory || !path.is_root() {
            self.put(path, kind, mode, data);
        }
    }

    /// Removes `path` and everything beneath it. The root itself stays.
    pub fn remove(&mut self, path: &RelPath) {
        let beneath: Vec<_> = self.beneath(path).map(|(path, _)| path.clone()).collect();
        for doomed in beneath.iter().chain((!path.is_root()).then_some(path)) {
            self.nodes.remove(doomed);
        }
    }

    fn is_directory(&self, path: &RelPath) -> bool {
        self.nodes.get(path).is_some_and(|node| node.metadata.kind == Kind::Directory)
    }

    fn put(&mut self, path: RelPath, kind: Kind, mode: u32, data: Arc<[u8]>) {
        self.last_inode += 1;
        let metadata = Metadata {
            kind,
            mode,
            size: data.len() as u64,
            device: 0,
            inode: self.last_inode,
            links: 1,
            uid: rustix::process::geteuid().as_raw(),
            gid: rustix::process::getegid().as_raw(),
            accessed: CREATED,
            modified: CREATED,
            changed: CREATED,
        };
        self.nodes.insert(path, Node { metadata, data });
    }

    fn beneath<'a>(&'a self, path: &'a RelPath) -> impl Iterator<Item = (&'a RelPath, &'a Node)> {
        self.nodes.range((Bound::Excluded(path), Bound::Unbounded)).take_while(|(below, _)| below.starts_with(path))
    }

    fn node(&self, path: &RelPath, kind: Kind, otherwise: Errno) -> io::Result<&Node> {
        let node = self.nodes.get(path).ok_or(Errno::NOENT)?;
        if node.metadata.kind == kind { Ok(node) } else { Err(otherwise.into()) }
    }
}

impl Base for MemoryTree {
    fn metadata(&self, path: &RelPath) -> io::Result<Option<Metadata>> {
        Ok(self.nodes.get(path).map(|node| node.metadata))
    }

    fn list(&self, path: &RelPath, _at_most: u64) -> io::Result<Listing> {
        self.node(path, Kind::Directory, Errno::NOTDIR)?;
        let start = if path.is_root() { 0 } else { path.as_bytes().len() + 1 };
        let entries = self.beneath(path).map(|(below, node)| (&below.as_bytes()[start..], node.metadata.kind));
        let children = entries.filter(|(name, _)| !name.contains(&b'/') && !crate::is_reserved(name));
        Ok(children.map(|(name, kind)| (name.into(), kind)).collect())
    }

    fn read_link(&self, path: &RelPath) -> io::Result<Vec<u8>> {
        Ok(self.node(path, Kind::Symlink, Errno::INVAL)?.data.to_vec())
    }

    fn open(&self, path: &RelPath) -> io::Result<Box<dyn BaseFile>> {
        Ok(Box::new(self.node(path, Kind::File, Errno::NXIO)?.clone()))
    }
}

impl BaseFile for Node {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn read_at(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let rest = self.data.get(offset as usize..).unwrap_or_default();
        Ok(rest[..len.min(rest.len())].to_vec())
    }
}
