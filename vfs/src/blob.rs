//! Contents by their BLAKE3 hash, verified on every read.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use crate::{Base, BaseReader, BlobId, RelPath};

/// Contents could not be produced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BlobError {
    /// The store has no such blob.
    #[error("blob {0} is missing")]
    Missing(BlobId),
    /// The bytes do not have the hash that names them.
    #[error("blob {0} is corrupt")]
    Corrupt(BlobId),
    /// Reading failed.
    #[error("cannot read blob {0}: {1}")]
    Io(BlobId, #[source] io::Error),
}

/// The contents that a diff refers to. Clones share them.
#[derive(Clone, Default)]
pub struct BlobStore {
    blobs: HashMap<BlobId, Source>,
}

#[derive(Clone)]
enum Source {
    Memory(Arc<Vec<u8>>),
    Base(Arc<dyn Base>, RelPath),
}

impl BlobStore {
    /// Keeps `contents` in memory.
    pub fn put(&mut self, contents: Arc<Vec<u8>>) -> BlobId {
        let id = BlobId::of(&contents);
        self.blobs.insert(id, Source::Memory(contents));
        id
    }

    /// Notes that a file too large to keep has the contents `id`, for as long as nobody changes it.
    pub fn refer(&mut self, id: BlobId, base: Arc<dyn Base>, path: RelPath) {
        self.blobs.entry(id).or_insert(Source::Base(base, path));
    }

    /// The contents named `id`.
    pub fn get(&self, id: BlobId) -> Result<Arc<Vec<u8>>, BlobError> {
        let contents = match self.blobs.get(&id).ok_or(BlobError::Missing(id))? {
            Source::Memory(contents) => Arc::clone(contents),
            Source::Base(base, path) => {
                let mut contents = Vec::new();
                BaseReader::open(&**base, path)
                    .and_then(|mut file| file.read_to_end(&mut contents))
                    .map_err(|error| BlobError::Io(id, error))?;
                Arc::new(contents)
            }
        };
        if BlobId::of(&contents) == id { Ok(contents) } else { Err(BlobError::Corrupt(id)) }
    }
}
