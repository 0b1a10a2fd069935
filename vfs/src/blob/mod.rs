//! Contents by their BLAKE3 hash, verified on every read.

mod pack;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Base, BaseFile, BlobId, Escaped, Kind, RelPath};

/// How much of a blob is in memory at once while it streams.
const CHUNK_BYTES: u64 = 256 << 10;

/// Contents could not be produced or stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BlobError {
    /// The store has no such blob.
    #[error("blob {0} is missing")]
    Missing(BlobId),
    /// The bytes do not have the hash that names them.
    #[error("blob {0} is corrupt")]
    Corrupt(BlobId),
    /// The contents were left in the folder, and the file there no longer has them.
    #[error("{0} has changed since it was read")]
    Changed(RelPath),
    /// Reading failed.
    #[error("cannot read blob {0}: {1}")]
    Io(BlobId, #[source] io::Error),
    /// The destination refused the bytes.
    #[error("cannot write: {0}")]
    Write(#[source] io::Error),
    /// A pack file cannot be read or written, is damaged, or is of a newer format.
    #[error("cannot use {}: {source}", Escaped(path.as_os_str().as_encoded_bytes()))]
    Pack {
        /// The pack file.
        path: PathBuf,
        /// What is wrong with it.
        source: io::Error,
    },
}

/// The contents that a diff refers to. Clones share them.
#[derive(Clone, Default)]
pub struct BlobStore {
    blobs: HashMap<BlobId, Source>,
}

#[derive(Clone)]
enum Source {
    Memory(Arc<Vec<u8>>),
    Pack { file: Arc<File>, offset: u64, len: u64 },
    Base(Arc<dyn Base>, RelPath),
}

impl fmt::Debug for BlobStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BlobStore({} blobs)", self.blobs.len())
    }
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
        if id != BlobId::UNREAD {
            self.blobs.entry(id).or_insert(Source::Base(base, path));
        }
    }

    /// Adds the blobs of `other`. Where both have one, a real copy wins over a reference to a file.
    pub fn extend(&mut self, other: &Self) {
        for (id, source) in &other.blobs {
            if matches!(self.blobs.get(id), None | Some(Source::Base(..))) {
                self.blobs.insert(*id, source.clone());
            }
        }
    }

    /// Whether the store knows where to find `id`.
    pub fn contains(&self, id: BlobId) -> bool {
        self.blobs.contains_key(&id)
    }

    /// The contents named `id`, whole.
    pub fn get(&self, id: BlobId) -> Result<Arc<Vec<u8>>, BlobError> {
        if let Some(Source::Memory(contents)) = self.blobs.get(&id) {
            return Ok(Arc::clone(contents));
        }
        let mut contents = Vec::new();
        self.copy_to(id, &mut contents)?;
        Ok(Arc::new(contents))
    }

    /// Streams the contents named `id` and returns their length.
    ///
    /// The hash is known only at the end, so after an error `out` holds bytes that must not be used.
    pub fn copy_to(&self, id: BlobId, out: &mut dyn Write) -> Result<u64, BlobError> {
        match self.blobs.get(&id).ok_or(BlobError::Missing(id))? {
            // `put` hashed these, and nothing can change them.
            Source::Memory(contents) => {
                out.write_all(contents).map_err(BlobError::Write)?;
                Ok(contents.len() as u64)
            }
            Source::Pack { file, offset, len } => {
                let read = |at, count| {
                    let mut chunk = vec![0; count];
                    file.read_exact_at(&mut chunk, offset + at).map(|()| chunk)
                };
                if stream(id, *len, read, out)? { Ok(*len) } else { Err(BlobError::Corrupt(id)) }
            }
            Source::Base(base, path) => copy_file(&**base, path, id, out),
        }
    }

    /// Like `get`, but does not load a referred file that has grown since it had `size` bytes.
    pub(crate) fn get_sized(&self, id: BlobId, size: u64) -> Result<Arc<Vec<u8>>, BlobError> {
        if let Some(Source::Base(base, path)) = self.blobs.get(&id)
            && open_file(&**base, path, id)?.metadata().size != size
        {
            return Err(BlobError::Changed(path.clone()));
        }
        self.get(id)
    }
}

/// Streams a file that should have the contents `id`, and returns its length.
pub(crate) fn copy_file(base: &dyn Base, path: &RelPath, id: BlobId, out: &mut dyn Write) -> Result<u64, BlobError> {
    let file = open_file(base, path, id)?;
    let len = file.metadata().size;
    let intact = stream(id, len, |at, count| file.read_at(at, count), out)?;
    if intact { Ok(len) } else { Err(BlobError::Changed(path.clone())) }
}

fn open_file(base: &dyn Base, path: &RelPath, id: BlobId) -> Result<Box<dyn BaseFile>, BlobError> {
    base.open(path).map_err(|error| match base.metadata(path) {
        Ok(found) if found.is_none_or(|found| found.kind != Kind::File) => BlobError::Changed(path.clone()),
        _ => BlobError::Io(id, error),
    })
}

/// Copies `len` bytes and tells whether they hash to `id`.
fn stream(
    id: BlobId,
    len: u64,
    read: impl Fn(u64, usize) -> io::Result<Vec<u8>>,
    out: &mut dyn Write,
) -> Result<bool, BlobError> {
    let mut hasher = blake3::Hasher::new();
    for at in (0..len).step_by(CHUNK_BYTES as usize) {
        let chunk = read(at, (len - at).min(CHUNK_BYTES) as usize).map_err(|error| BlobError::Io(id, error))?;
        hasher.update(&chunk);
        out.write_all(&chunk).map_err(BlobError::Write)?;
    }
    Ok(BlobId::from(hasher.finalize()) == id)
}
