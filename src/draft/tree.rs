//! The files that a workspace's drafts are about.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use draftrun_vfs::{Base, BaseReader, Diff, Entry, Escaped, Folder, Kind, MemoryTree, RelPath};
use rustix::io::Errno;

use crate::Error;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) enum Tree {
    Folder {
        folder: Arc<Folder>,
        /// Absolute, and free of symlinks.
        path: PathBuf,
    },
    /// A commit replaces the tree whole, so a run keeps the one that it started with.
    Memory(RwLock<Arc<MemoryTree>>),
}

/// Where a path leads once its symlinks are followed.
pub(super) enum Found<'d> {
    Nothing,
    Changed(RelPath, &'d Entry),
    Unchanged(RelPath),
}

impl Tree {
    pub fn base(&self) -> Arc<dyn Base> {
        match self {
            Self::Folder { folder, .. } => folder.clone(),
            Self::Memory(tree) => tree.read().unwrap_or_else(PoisonError::into_inner).clone(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Folder { path, .. } => Some(path),
            Self::Memory(_) => None,
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.path().is_some_and(|path| other.path() == Some(path))
    }

    /// The contents of the file at `path`, or `None` if there is nothing.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Error> {
        let base = self.base();
        match find(&*base, &Diff::default(), path).map_err(Error::io("read", path))? {
            Found::Unchanged(found) => read_file(&*base, &found).map(Some).map_err(Error::io("read", path)),
            _ => Ok(None),
        }
    }
}

pub(super) fn read_file(base: &dyn Base, path: &RelPath) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    BaseReader::open(base, path)?.read_to_end(&mut contents)?;
    Ok(contents)
}

/// Finds the regular file that `path` names once `diff` is applied, following symlinks that stay in the folder.
pub(super) fn find<'d>(base: &dyn Base, diff: &'d Diff, path: &Path) -> io::Result<Found<'d>> {
    let outside = || io::Error::new(io::ErrorKind::InvalidInput, "the path leads out of the folder");
    let mut ahead = Vec::new();
    let push = |ahead: &mut Vec<Vec<u8>>, text: &[u8]| {
        let names = text.rsplit(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"."));
        ahead.extend(names.map(<[u8]>::to_vec));
        if text.starts_with(b"/") { Err(outside()) } else { Ok(()) }
    };
    push(&mut ahead, path.as_os_str().as_bytes())?;
    let mut directory = RelPath::root();
    let mut links = 0;
    while let Some(name) = ahead.pop() {
        if name == b".." {
            directory = directory.split_last().ok_or_else(outside)?.0;
            continue;
        }
        let here = directory.join(&RelPath::new(name).map_err(io::Error::other)?);
        let changed = diff.get(&here).map(|change| change.after.as_ref());
        let kind = match changed {
            Some(after) => after.map(Entry::kind),
            None => base.metadata(&here)?.map(|metadata| metadata.kind),
        };
        match (kind, changed.flatten()) {
            (Some(Kind::Directory), _) => directory = here,
            (Some(Kind::Symlink), _) if links == MAX_LINKS => return Err(Errno::LOOP.into()),
            (Some(Kind::Symlink), entry) => {
                links += 1;
                match entry {
                    Some(Entry::Symlink { target }) => push(&mut ahead, target)?,
                    _ => push(&mut ahead, &base.read_link(&here)?)?,
                }
            }
            (None, _) => return Ok(Found::Nothing),
            _ if !ahead.is_empty() => return Ok(Found::Nothing),
            (Some(Kind::File), Some(entry)) => return Ok(Found::Changed(here, entry)),
            (Some(Kind::File), None) => return Ok(Found::Unchanged(here)),
            _ => return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
        }
    }
    Err(Errno::ISDIR.into())
}

/// Checks a path that the host gave for something in the folder.
pub(crate) fn relative(path: &Path) -> Result<RelPath, Error> {
    let invalid = || {
        Error::Config(format!("\"{}\" is not a path inside the folder", Escaped(path.as_os_str().as_encoded_bytes())))
    };
    let names = path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
        Component::Normal(name) => Ok(name.as_bytes()),
        _ => Err(invalid()),
    });
    RelPath::new(names.collect::<Result<Vec<_>, _>>()?.join(&b'/')).map_err(|_| invalid())
}

/// How a path in the folder is shown to the host. The root is `.`.
pub(crate) fn host_path(path: &RelPath) -> &Path {
    Path::new(OsStr::from_bytes(if path.is_root() { b"." } else { path.as_bytes() }))
}

pub(crate) fn stale(id: &str, paths: &[RelPath]) -> Error {
    Error::Stale { id: id.to_owned(), paths: paths.iter().map(|path| host_path(path).to_owned()).collect() }
}
