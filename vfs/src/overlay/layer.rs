//! A base, and everything that a run has seen of it.

use std::collections::HashMap;
use std::sync::Arc;

use rustix::io::Errno;

use super::Result;
use crate::{BLOCK_BYTES, Base, BlobId, Metadata, Observation, RelPath};

/// Past this the cache is emptied. A block that is read again is checked against its hash.
const CACHE_BYTES: usize = 64 << 20;
/// The largest file that is read ahead.
const FETCH_BYTES: u64 = 256 << 10;

pub(super) struct Layer {
    pub base: Arc<dyn Base>,
    /// One for each path that was looked up.
    pub seen: Vec<Seen>,
    cache: HashMap<(usize, u64), Block>,
    cached_bytes: usize,
}

pub(super) struct Seen {
    pub path: RelPath,
    /// As the base has it; `None` if the path is absent.
    pub metadata: Option<Metadata>,
    pub observation: Observation,
    /// An earlier name of the same file, under which its reads are recorded.
    pub twin: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Block {
    pub bytes: Arc<Vec<u8>>,
    pub hash: BlobId,
}

impl Block {
    fn new(bytes: Vec<u8>) -> Self {
        Self { hash: BlobId::of(&bytes), bytes: Arc::new(bytes) }
    }
}

/// A regular file, from one opening.
pub(super) struct Fetched {
    pub path: RelPath,
    pub metadata: Metadata,
    /// The whole of it, if it is small.
    pub contents: Option<Block>,
}

impl Fetched {
    /// A failure is left for the ordinary lookup or read to report.
    pub fn new(base: &dyn Base, path: RelPath) -> Option<Self> {
        let file = base.open(&path).ok()?;
        let metadata = *file.metadata();
        let contents = (metadata.size <= FETCH_BYTES).then(|| file.read_at(0, metadata.size as usize).ok()).flatten();
        let contents = contents.filter(|bytes| bytes.len() as u64 == metadata.size).map(Block::new);
        Some(Self { path, metadata, contents })
    }
}

impl Layer {
    pub fn new(base: Arc<dyn Base>) -> Self {
        Self { base, seen: Vec::new(), cache: HashMap::new(), cached_bytes: 0 }
    }

    pub fn record(&mut self, path: RelPath, metadata: Option<Metadata>) -> usize {
        let observation = Observation { kind: metadata.map(|metadata| metadata.kind), ..Observation::default() };
        self.seen.push(Seen { path, metadata, observation, twin: None });
        self.seen.len() - 1
    }

    pub fn observe_mode(&mut self, seen: usize) {
        let Seen { metadata, observation, .. } = &mut self.seen[seen];
        observation.mode = metadata.map(|metadata| metadata.mode);
    }

    pub fn observe_size(&mut self, seen: usize) -> u64 {
        let Seen { metadata, observation, .. } = &mut self.seen[seen];
        *observation.size.insert(metadata.map_or(0, |metadata| metadata.size))
    }

    pub fn cache(&mut self, seen: usize, index: u64, block: Block) {
        if self.cached_bytes > CACHE_BYTES {
            self.cache.clear();
            self.cached_bytes = 0;
        }
        self.cached_bytes += block.bytes.len();
        self.cache.insert((seen, index), block);
    }

    pub fn uncache(&mut self, seen: usize) {
        self.cached_bytes -= self.cache.remove(&(seen, 0)).map_or(0, |block| block.bytes.len());
    }

    /// The whole of a small file, if it is at hand.
    pub fn cached_whole(&self, seen: usize) -> Option<&Block> {
        let size = self.seen[seen].metadata?.size;
        self.cache.get(&(seen, 0)).filter(|block| block.bytes.len() as u64 == size)
    }

    /// One block of a file. A run sees one version of it, or gets `ESTALE`.
    pub fn block(&mut self, seen: usize, index: u64) -> Result<Arc<Vec<u8>>> {
        let size = self.observe_size(seen);
        let block = match self.cache.get(&(seen, index)) {
            Some(block) => block.clone(),
            None => {
                let Seen { path, metadata, .. } = &self.seen[seen];
                let offset = index * BLOCK_BYTES;
                let len = size.saturating_sub(offset).min(BLOCK_BYTES) as usize;
                let file = self.base.open(path)?;
                let bytes = file.read_at(offset, len)?;
                // A log that has grown is read up to the size that the run knows.
                let replaced = metadata.is_some_and(|then| then.inode != file.metadata().inode);
                if bytes.len() != len || (replaced && file.metadata().size != size) {
                    return Err(Errno::STALE.into());
                }
                let block = Block::new(bytes);
                self.cache(seen, index, block.clone());
                block
            }
        };
        if self.seen[seen].observation.record_block(index, block.hash) {
            Ok(block.bytes)
        } else {
            Err(Errno::STALE.into())
        }
    }
}
