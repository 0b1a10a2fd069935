//! What `open(2)` does to the file system. Descriptors are the caller's.

use std::sync::Arc;

use rustix::fs::{Access, OFlags};
use rustix::io::Errno;

use super::node::Body;
use super::{Follow, FsError, NodeId, Overlay, Place, Result};
use crate::Kind;

impl Follow {
    /// How `open` resolves `path`.
    pub fn for_open(path: &[u8], flags: OFlags) -> Self {
        let creates = flags.contains(OFlags::CREATE) && !flags.contains(OFlags::PATH);
        if creates && (flags.contains(OFlags::EXCL) || path.ends_with(b"/")) {
            Self::Never
        } else if flags.contains(OFlags::NOFOLLOW) {
            Self::BeforeSlash
        } else {
            Self::Always
        }
    }
}

impl Overlay {
    /// What opening `place` would do, or the error that it would give. Changes nothing.
    /// The answer is the access that it takes to an existing node, or `None` if it creates a file.
    pub fn check_open(&self, place: &Place, flags: OFlags) -> Result<Option<Access>> {
        let flags = if flags.contains(OFlags::PATH) { flags & (OFlags::PATH | OFlags::DIRECTORY) } else { flags };
        if flags.contains(OFlags::TMPFILE) {
            return Err(Errno::OPNOTSUPP.into());
        }
        if flags.contains(OFlags::CREATE) {
            match place.node {
                _ if flags.contains(OFlags::DIRECTORY) => return Err(Errno::INVAL.into()),
                _ if place.trailing_slash && place.last == super::resolve::Last::Name => {
                    return Err(Errno::ISDIR.into());
                }
                None => return self.check_creatable(place, Kind::File).map(|()| None),
                Some(_) if flags.contains(OFlags::EXCL) => return Err(Errno::EXIST.into()),
                Some(node) if self.kind(node) == Kind::Directory => return Err(Errno::ISDIR.into()),
                Some(_) => {}
            }
        }
        let node = self.existing(place)?;
        if flags.contains(OFlags::DIRECTORY) {
            self.nodes[node].as_directory()?;
        }
        if flags.contains(OFlags::PATH) {
            return Ok(Some(Access::empty()));
        }
        let mut access = match flags & OFlags::RWMODE {
            OFlags::RDONLY => Access::READ_OK,
            OFlags::WRONLY => Access::WRITE_OK,
            _ => Access::READ_OK | Access::WRITE_OK,
        };
        if flags.contains(OFlags::TRUNC) {
            access |= Access::WRITE_OK;
        }
        match self.nodes[node].body {
            Body::Symlink(_) => Err(Errno::LOOP.into()),
            Body::Directory(_) if access.contains(Access::WRITE_OK) => Err(Errno::ISDIR.into()),
            Body::Special => Err(FsError::Special),
            _ => self.require(node, access).map(|()| Some(access)),
        }
    }

    /// Opens `place`, creating or emptying a file as `flags` say. The umask is already out of `mode`.
    pub fn open(&mut self, place: &Place, flags: OFlags, mode: u32) -> Result<NodeId> {
        if self.check_open(place, flags)?.is_none() {
            return self.create(place, Kind::File, mode);
        }
        let node = self.existing(place)?;
        if flags.contains(OFlags::TRUNC) && !flags.contains(OFlags::PATH) {
            self.replace(node, Arc::default())?;
        }
        Ok(node)
    }
}
