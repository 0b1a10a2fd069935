//! The net change of a run: its end state against what it saw of the base.

use std::collections::HashMap;
use std::sync::Arc;

use super::layer::{Layer, Seen};
use super::node::{Body, Contents, Node, Slot};
use super::{NodeId, Overlay, WORKSPACE};
use crate::{BLOCK_BYTES, BlobId, BlobStore, Change, Diff, Entry, Kind, Observation, ReadSet, RelPath};

/// How much of the base's contents a diff keeps in memory. The rest is referred to where it lies.
const KEPT_BYTES: u64 = 128 << 20;

/// What a run did to the workspace, and what that depends on.
#[derive(Clone, Default)]
pub struct Changes {
    /// The net change.
    pub diff: Diff,
    /// What the run learnt about the base.
    pub read_set: ReadSet,
    /// The contents on both sides of the diff.
    pub blobs: BlobStore,
    /// Files written by the diff that share an inode with another name. A commit gives each its own.
    pub split_links: Vec<RelPath>,
}

impl Overlay {
    /// Takes the diff. Once `out_of_time` holds, files of the base are left [unread](BlobId::UNREAD).
    pub fn finish(mut self, out_of_time: &dyn Fn() -> bool) -> Changes {
        let present = if self.touched { Some(self.present()) } else { None };
        let mut layer = self.layers.swap_remove(WORKSPACE);
        let mut differ = Differ {
            layer: &mut layer,
            out_of_time,
            changes: Changes { blobs: std::mem::take(&mut self.inherited), ..Changes::default() },
            hashed: HashMap::new(),
            own: HashMap::new(),
            kept_bytes: 0,
        };
        if let Some(present) = present {
            differ.compare(present.into_iter().map(|(path, id)| (path, id, &self.nodes[id])));
        }
        differ.changes.with_read_set(layer.seen)
    }

    /// Every entry of the workspace that the run has looked up or made.
    fn present(&self) -> Vec<(RelPath, NodeId)> {
        let mut found = vec![(RelPath::root(), self.home)];
        let mut next = 0;
        while let Some((path, node)) = found.get(next) {
            if let Ok(directory) = self.nodes[*node].as_directory() {
                let path = path.clone();
                found.extend(directory.entries.iter().filter_map(|(name, slot)| match slot {
                    Slot::Node(child) => Some((path.child(name), *child)),
                    _ => None,
                }));
            }
            next += 1;
        }
        found.swap_remove(0);
        found
    }
}

impl Changes {
    fn with_read_set(self, mut seen: Vec<Seen>) -> Self {
        for index in 0..seen.len() {
            if let Some(twin) = seen[index].twin {
                seen[index].observation = seen[twin].observation.clone();
            }
        }
        Self { read_set: seen.into_iter().map(|seen| (seen.path, seen.observation)).collect(), ..self }
    }
}

struct Differ<'a> {
    layer: &'a mut Layer,
    out_of_time: &'a dyn Fn() -> bool,
    changes: Changes,
    /// The size and id of each file of the base, so that a move hashes it once.
    hashed: HashMap<usize, (u64, BlobId)>,
    /// The ids of written files with several names.
    own: HashMap<NodeId, BlobId>,
    kept_bytes: u64,
}

impl Differ<'_> {
    fn compare<'n>(&mut self, present: impl Iterator<Item = (RelPath, NodeId, &'n Node)>) {
        let existed = self.layer.seen.iter().enumerate().skip(1).filter(|(_, seen)| seen.metadata.is_some());
        let mut unmatched: HashMap<&RelPath, usize> = existed.map(|(index, seen)| (&seen.path, index)).collect();
        let pairs: Vec<_> = present.map(|(path, id, node)| (unmatched.remove(&path), path, id, node)).collect();
        let mut deleted: Vec<usize> = unmatched.into_values().collect();
        deleted.sort_unstable();
        let mut changes = Vec::new();
        for (seen, path, id, node) in pairs {
            if seen.is_some_and(|seen| self.is_untouched(seen, node)) {
                continue;
            }
            let (before, after) = (seen.and_then(|seen| self.before(seen)), self.after(id, node));
            match (seen, &node.body) {
                (Some(seen), Body::File(Contents::Own(bytes))) if before.as_ref() == Some(&after) => {
                    observe_whole(&mut self.layer.seen[seen], bytes);
                }
                (_, Body::File(contents)) if node.metadata.links > 1 && before.as_ref() != Some(&after) => {
                    // A file that only moved keeps its other names.
                    let links_then = node.origin.and_then(|origin| self.layer.seen[origin.seen].metadata);
                    let moved = before.is_none() && links_then.is_some_and(|then| then.links == node.metadata.links);
                    if !(moved && matches!(contents, Contents::Base(_))) {
                        self.changes.split_links.push(path.clone());
                    }
                }
                _ => {}
            }
            changes.push(Change { path, before, after: Some(after) });
        }
        for seen in deleted {
            changes.push(Change { path: self.layer.seen[seen].path.clone(), before: self.before(seen), after: None });
        }
        self.changes.split_links.sort();
        self.changes.diff = Diff::new(changes);
    }

    fn is_untouched(&self, index: usize, node: &Node) -> bool {
        let seen = &self.layer.seen[index];
        node.origin.is_some_and(|origin| origin.seen == seen.twin.unwrap_or(index))
            && seen.metadata.is_some_and(|then| then.mode == node.metadata.mode)
            && !matches!(node.body, Body::File(Contents::Own(_) | Contents::Inherited(_)))
    }

    fn before(&mut self, index: usize) -> Option<Entry> {
        let seen = &self.layer.seen[index];
        let (kind, mode) = seen.metadata.map(|metadata| (metadata.kind, metadata.mode))?;
        Some(match kind {
            Kind::File => {
                let (size, blob) = self.hash_base(seen.twin.unwrap_or(index));
                Entry::File { mode, size, blob }
            }
            Kind::Directory => Entry::Directory { mode },
            Kind::Symlink => Entry::Symlink { target: seen.observation.link.clone().unwrap_or_default().into_vec() },
            _ => Entry::Special { kind, mode },
        })
    }

    fn after(&mut self, id: NodeId, node: &Node) -> Entry {
        let (kind, mode, size) = (node.metadata.kind, node.metadata.mode, node.metadata.size);
        let (size, blob) = match &node.body {
            Body::File(Contents::Base(origin)) => self.hash_base(origin.seen),
            Body::File(Contents::Inherited(blob)) => (size, *blob),
            Body::File(Contents::Own(bytes)) if node.metadata.links > 1 => {
                (size, *self.own.entry(id).or_insert_with(|| self.changes.blobs.put(Arc::clone(bytes))))
            }
            Body::File(Contents::Own(bytes)) => (size, self.changes.blobs.put(Arc::clone(bytes))),
            Body::Directory(_) => return Entry::Directory { mode },
            Body::Symlink(text) => return Entry::Symlink { target: text.to_vec() },
            Body::Special | Body::Null => return Entry::Special { kind, mode },
        };
        Entry::File { mode, size, blob }
    }

    fn hash_base(&mut self, seen: usize) -> (u64, BlobId) {
        if let Some(known) = self.hashed.get(&seen) {
            return *known;
        }
        let unread = (self.layer.seen[seen].metadata.map_or(0, |metadata| metadata.size), BlobId::UNREAD);
        let hashed = self.read_base(seen).unwrap_or(unread);
        self.hashed.insert(seen, hashed);
        hashed
    }

    fn read_base(&mut self, seen: usize) -> Option<(u64, BlobId)> {
        if let Some(block) = self.layer.cached_whole(seen) {
            return Some((block.bytes.len() as u64, self.changes.blobs.put(Arc::clone(&block.bytes))));
        }
        if (self.out_of_time)() {
            return None;
        }
        let path = &self.layer.seen[seen].path;
        let file = self.layer.base.open(path).ok()?;
        let size = file.metadata().size;
        if size <= KEPT_BYTES - self.kept_bytes {
            self.kept_bytes += size;
            let bytes = file.read_at(0, size as usize).ok()?;
            return Some((bytes.len() as u64, self.changes.blobs.put(Arc::new(bytes))));
        }
        let mut hasher = blake3::Hasher::new();
        for offset in (0..size).step_by(BLOCK_BYTES as usize) {
            if (self.out_of_time)() {
                return None;
            }
            hasher.update(&file.read_at(offset, BLOCK_BYTES as usize).ok()?);
        }
        let id = hasher.finalize().into();
        self.changes.blobs.refer(id, Arc::clone(&self.layer.base), path.clone());
        Some((hasher.count(), id))
    }
}

/// A file that was rewritten as it stood is no change, but only for as long as it stays so.
fn observe_whole(seen: &mut Seen, bytes: &[u8]) {
    let Observation { size, blocks, .. } = &mut seen.observation;
    size.get_or_insert(bytes.len() as u64);
    if blocks.is_empty() {
        *blocks = (0..).zip(bytes.chunks(BLOCK_BYTES as usize).map(BlobId::of)).collect();
    }
}
