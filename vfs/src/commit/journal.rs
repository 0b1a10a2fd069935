//! The directory `.draftrun-commit`, whose file names say how far a commit has come.

use std::io::Read;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::check::well_formed;
use super::disk::Disk;
use super::error::{ABSENT, CommitError, During, unless};
use super::plan::{OWNER_ACCESS, Plan, Stamp};
use crate::digest::hash_value;
use crate::{BaseReader, Entry, Kind, RESERVED_PREFIX, RelPath};

const MAGIC: &[u8; 16] = b"draftrun journal";
const VERSION: u32 = 1;

/// A file that is being written, and means nothing yet.
const PARTIAL: &str = "partial";
/// The plan, before the commit point.
const PLAN: &str = "plan";
/// The stamps of the staged entries. While it is there, real names may have changed.
const STAGED: &str = "staged";
/// The plan, after the commit point.
const LANDED: &str = "landed";

/// What an earlier commit left behind.
pub(super) enum Trace {
    /// Not made here by this user.
    Foreign,
    /// A commit that had not begun, or had finished but for removing its journal.
    Idle,
    Staging(Plan),
    Swapping(Plan, Vec<Stamp>),
    Landed(Plan),
}

#[derive(Clone, Copy)]
pub(super) struct Journal<'a>(pub &'a dyn Disk);

fn directory() -> RelPath {
    RelPath::root().child(RESERVED_PREFIX)
}

fn file(name: &str) -> RelPath {
    directory().child(name.as_bytes())
}

impl Journal<'_> {
    pub(super) fn create(self) -> Result<(), CommitError> {
        self.0.create(&directory(), &Entry::Directory { mode: OWNER_ACCESS }, None).during("create", &directory())
    }

    pub(super) fn write_plan(self, plan: &Plan) -> Result<(), CommitError> {
        self.write(PLAN, plan)?;
        self.0.flush(&RelPath::root()).during("flush", &RelPath::root())
    }

    pub(super) fn write_stamps(self, stamps: &[Stamp]) -> Result<(), CommitError> {
        self.write(STAGED, &stamps)
    }

    /// Says that every real name is as it was.
    pub(super) fn drop_stamps(self) -> Result<(), CommitError> {
        self.remove_file(STAGED)?;
        self.flush()
    }

    /// The commit point.
    pub(super) fn land(self) -> Result<(), CommitError> {
        self.rename(PLAN, LANDED)
    }

    /// Makes sure that a `land` that failed has not happened. The new rename gives the flush something to write,
    /// since merely repeating a failed flush proves nothing.
    pub(super) fn cancel_landing(self) -> Result<(), CommitError> {
        match self.0.metadata(&file(LANDED)).during("examine", &file(LANDED))? {
            Some(_) => self.rename(LANDED, PLAN),
            None => Ok(()),
        }
    }

    /// Removes the journal, then makes a root that was read-only so again.
    pub(super) fn remove(self, root_mode: Option<u32>) -> Result<(), CommitError> {
        let root = RelPath::root();
        for name in [PARTIAL, STAGED, PLAN, LANDED] {
            self.remove_file(name)?;
        }
        unless(ABSENT, self.0.remove(&directory(), Kind::Directory)).during("remove", &directory())?;
        root_mode.map_or(Ok(()), |mode| self.0.set_mode(&root, mode)).during("set the mode of", &root)?;
        self.0.flush(&root).during("flush", &root)
    }

    pub(super) fn flush(self) -> Result<(), CommitError> {
        self.0.flush(&directory()).during("flush", &directory())
    }

    pub(super) fn read(self) -> Result<Option<Trace>, CommitError> {
        let (root, path) = (RelPath::root(), directory());
        let Some(found) = self.0.metadata(&path).during("examine", &path)? else { return Ok(None) };
        // The folder's owner can do anything to it anyway, and some file systems give them every new file.
        let owner = self.0.metadata(&root).during("examine", &root)?.map(|root| root.uid);
        let is_trusted = found.uid == rustix::process::geteuid().as_raw() || Some(found.uid) == owner;
        if found.kind != Kind::Directory || !is_trusted {
            return Ok(Some(Trace::Foreign));
        }
        let listing = self.0.list(&path, 4).during("list", &path)?;
        let has = |name: &str| listing.iter().any(|(found, kind)| **found == *name.as_bytes() && *kind == Kind::File);
        let known = [PARTIAL, STAGED, PLAN, LANDED].into_iter().filter(|name| has(name)).count();
        let Some(name) = [LANDED, PLAN].into_iter().find(|name| has(name)) else {
            let is_idle = known == self.0.count_entries(&path).during("list", &path)?;
            return Ok(Some(if is_idle { Trace::Idle } else { Trace::Foreign }));
        };
        let Some(plan) = self.read_file::<Plan>(name)? else { return Ok(Some(Trace::Foreign)) };
        well_formed(&plan.diff).map_err(|_| damaged(name))?;
        Ok(Some(if name == LANDED {
            Trace::Landed(plan)
        } else if has(STAGED) {
            let stamps =
                self.read_file::<Vec<Stamp>>(STAGED)?.filter(|stamps| stamps.len() == plan.diff.changes().len());
            Trace::Swapping(plan, stamps.ok_or_else(|| damaged(STAGED))?)
        } else {
            Trace::Staging(plan)
        }))
    }

    /// How every version of a journal file starts. Its second half ties it to this very directory:
    /// a clone, an archive or a copy gets other inode numbers and another birth time.
    pub(super) fn seal(self) -> Result<Vec<u8>, CommitError> {
        let inode =
            |path: &RelPath| self.0.metadata(path).map(|found| found.map(|found| found.inode)).during("examine", path);
        let birth = self.0.birth(&directory()).during("examine", &directory())?;
        let identity = (inode(&RelPath::root())?, inode(&directory())?, birth);
        Ok([MAGIC.as_slice(), &hash_value("draftrun journal seal 1", &identity)].concat())
    }

    fn write(self, name: &str, value: &impl Serialize) -> Result<(), CommitError> {
        let body = postcard::to_stdvec(value).expect("plain data with known lengths always encodes");
        let bytes = [self.seal()?.as_slice(), &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat();
        let write = || {
            let mut partial = self.0.create_file(&file(PARTIAL))?;
            partial.write_all(&bytes)?;
            partial.make_durable()
        };
        write().during("write", &file(name))?;
        self.rename(PARTIAL, name)
    }

    /// `None` if the file lacks this journal's seal.
    fn read_file<T: DeserializeOwned>(self, name: &str) -> Result<Option<T>, CommitError> {
        let (path, seal) = (file(name), self.seal()?);
        let mut reader = BaseReader::open(self.0, &path).during("read", &path)?;
        let mut bytes = Vec::new();
        reader.by_ref().take(seal.len() as u64).read_to_end(&mut bytes).during("read", &path)?;
        if bytes != seal {
            return Ok(None);
        }
        reader.read_to_end(&mut bytes).during("read", &path)?;
        let (version, rest) = bytes[seal.len()..].split_first_chunk().ok_or_else(|| damaged(name))?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            let message = format!("it has format {version}, and this draftrun reads format {VERSION}; upgrade it");
            return Err(CommitError::Journal(message));
        }
        let intact = rest.split_first_chunk().filter(|(hash, body)| blake3::hash(body).as_bytes() == *hash);
        intact.and_then(|(_, body)| postcard::from_bytes(body).ok()).map(Some).ok_or_else(|| damaged(name))
    }

    fn rename(self, from: &str, to: &str) -> Result<(), CommitError> {
        self.0.rename(&file(from), &file(to)).during("write", &file(to))?;
        self.flush()
    }

    fn remove_file(self, name: &str) -> Result<(), CommitError> {
        unless(ABSENT, self.0.remove(&file(name), Kind::File)).during("remove", &file(name)).map(drop)
    }
}

fn damaged(name: &str) -> CommitError {
    CommitError::Journal(format!(
        "its file `{name}` is damaged; check the folder's files against the versions beside them, whose names \
         start with `.draftrun-commit-`, then remove those and the journal"
    ))
}
