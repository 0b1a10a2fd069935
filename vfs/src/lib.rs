//! The copy-on-write file system, diff and journalled commit behind draftrun.

mod base;
mod blob;
mod diff;
mod digest;
mod metadata;
mod overlay;
mod path;
mod read_set;

pub use base::{Base, BaseFile, BaseReader, Folder, Listing, MemoryTree};
pub use blob::{BlobError, BlobStore};
pub use diff::{Change, ChangeKind, Diff, Entry};
pub use digest::{BlobId, DiffDigest, ListingDigest, ReadSetDigest};
pub use metadata::{Kind, Metadata, Timestamp};
pub use overlay::{Changes, Follow, FsError, NodeId, Overlay, PATH_MAX, Place};
pub use path::{Escaped, InvalidPath, NAME_MAX, RESERVED_PREFIX, RelPath, is_reserved};
pub use read_set::{BLOCK_BYTES, Observation, ReadSet};
