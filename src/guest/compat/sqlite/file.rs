//! A database, journal or log, reached through the kernel, and the locks on it.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, Weak};

use libsqlite3_sys as ffi;

use crate::guest::run::{call_raw, lock};
use crate::kernel::call::{Answer, At, Call, Fault, Fd, Metadata, Target};

/// Success, or one of SQLite's result codes.
pub(super) type Outcome<T = ()> = Result<T, c_int>;

pub(super) fn stat(target: Target) -> Option<Metadata> {
    if let Ok(Answer::Stat(metadata)) = call_raw(Call::Stat { target }) { Some(metadata) } else { None }
}

/// Removing what is absent is not attempted, since a policy could count that as a denial.
pub(super) fn remove(path: &[u8]) -> Outcome {
    stat(Target::NoFollow(At::cwd(path))).ok_or(ffi::SQLITE_IOERR_DELETE_NOENT)?;
    call_raw(Call::Unlink { at: At::cwd(path) }).map(drop).map_err(|_| ffi::SQLITE_IOERR_DELETE)
}

/// What the connections to one database share. No other process can see the file.
#[derive(Default)]
struct Shared {
    readers: u32,
    /// The level held by the one connection that is above `SHARED`.
    writer: c_int,
    /// The write-ahead log's index, in regions that never move.
    regions: Vec<Box<[u32]>>,
    index_users: u32,
    /// For each of the index's locks, its readers, or -1 for a writer.
    index_locks: [i32; ffi::SQLITE_SHM_NLOCK as usize],
}

static DATABASES: Mutex<BTreeMap<Vec<u8>, Weak<Mutex<Shared>>>> = Mutex::new(BTreeMap::new());

/// A file is opened for writing, and a log is created, only at the first write.
/// So a script that only queries needs only the right to read.
pub(super) struct File {
    path: Vec<u8>,
    fd: Option<Fd>,
    writable: bool,
    level: c_int,
    shared: Arc<Mutex<Shared>>,
    uses_index: bool,
    /// This connection's part in `Shared::index_locks`.
    index_locks: [i32; ffi::SQLITE_SHM_NLOCK as usize],
}

impl File {
    pub fn open(path: &[u8], flags: c_int) -> Outcome<Self> {
        let mut databases = lock(&DATABASES);
        let shared = databases.get(path).and_then(Weak::upgrade).unwrap_or_default();
        databases.insert(path.to_vec(), Arc::downgrade(&shared));
        drop(databases);
        let mut file = Self {
            path: path.to_vec(),
            fd: None,
            writable: false,
            level: ffi::SQLITE_LOCK_NONE,
            shared,
            uses_index: false,
            index_locks: Default::default(),
        };
        let has = |flag| flags & flag != 0;
        let opened = if has(ffi::SQLITE_OPEN_EXCLUSIVE) {
            file.reopen(libc::O_RDWR | libc::O_CREAT | libc::O_EXCL)
        } else {
            match file.reopen(libc::O_RDONLY) {
                Err(libc::ENOENT) if has(ffi::SQLITE_OPEN_WAL) => Ok(()),
                Err(libc::ENOENT) if has(ffi::SQLITE_OPEN_CREATE) => file.reopen(libc::O_RDWR | libc::O_CREAT),
                opened => opened,
            }
        };
        opened.map_err(|_| ffi::SQLITE_CANTOPEN)?;
        if has(ffi::SQLITE_OPEN_DELETEONCLOSE) {
            remove(path)?;
        }
        Ok(file)
    }

    /// Fails with an errno.
    fn reopen(&mut self, flags: c_int) -> Result<(), i32> {
        let call =
            Call::Open { at: At::cwd(&self.path[..]), flags: flags.cast_unsigned(), mode: 0o644, read_ahead: false };
        let opened = match call_raw(call) {
            Ok(Answer::Opened(opened)) => opened,
            Err(Fault::Os(fault)) => return Err(fault.errno),
            _ => return Err(libc::EIO),
        };
        if let Some(fd) = self.fd.replace(opened.fd) {
            let _ = call_raw(Call::Close { fd });
        }
        self.writable = flags != libc::O_RDONLY;
        if opened.metadata.kind == crate::kernel::call::Kind::Directory { Err(libc::EISDIR) } else { Ok(()) }
    }

    /// `None` while a log has yet to be created, by this connection or another.
    fn for_reading(&mut self) -> Option<Fd> {
        if self.fd.is_none() {
            self.reopen(libc::O_RDONLY).ok()?;
        }
        self.fd
    }

    fn for_writing(&mut self) -> Outcome<Fd> {
        if !self.writable {
            let create = if self.fd.is_none() { libc::O_CREAT } else { 0 };
            self.reopen(libc::O_RDWR | create).map_err(|_| ffi::SQLITE_READONLY)?;
        }
        self.fd.ok_or(ffi::SQLITE_IOERR)
    }

    pub fn read(&mut self, buffer: &mut [u8], offset: u64) -> Outcome {
        let read = |fd| call_raw(Call::Read { fd, len: Some(buffer.len() as u64), offset: Some(offset) });
        let bytes = match self.for_reading().map(read) {
            Some(Ok(Answer::Bytes(bytes))) if bytes.len() <= buffer.len() => bytes.into_vec(),
            Some(_) => return Err(ffi::SQLITE_IOERR_READ),
            None => Vec::new(),
        };
        let (filled, rest) = buffer.split_at_mut(bytes.len());
        filled.copy_from_slice(&bytes);
        rest.fill(0);
        if rest.is_empty() { Ok(()) } else { Err(ffi::SQLITE_IOERR_SHORT_READ) }
    }

    pub fn write(&mut self, data: &[u8], offset: u64) -> Outcome {
        let call = Call::Write { fd: self.for_writing()?, data: data.to_vec().into(), offset: Some(offset) };
        call_raw(call).map(drop).map_err(|_| ffi::SQLITE_IOERR_WRITE)
    }

    pub fn truncate(&mut self, len: u64) -> Outcome {
        if self.size()? == len {
            return Ok(());
        }
        let target = Target::Fd(self.for_writing()?);
        call_raw(Call::Truncate { target, len }).map(drop).map_err(|_| ffi::SQLITE_IOERR_TRUNCATE)
    }

    pub fn size(&mut self) -> Outcome<u64> {
        let Some(fd) = self.for_reading() else { return Ok(0) };
        stat(Target::Fd(fd)).map(|metadata| metadata.size).ok_or(ffi::SQLITE_IOERR_FSTAT)
    }

    pub fn lock(&mut self, level: c_int) -> Outcome {
        let mut shared = lock(&self.shared);
        if level <= self.level {
            return Ok(());
        }
        if level == ffi::SQLITE_LOCK_SHARED {
            if shared.writer >= ffi::SQLITE_LOCK_PENDING {
                return Err(ffi::SQLITE_BUSY);
            }
            shared.readers += 1;
            self.level = level;
            return Ok(());
        }
        if self.level == ffi::SQLITE_LOCK_SHARED && shared.writer != ffi::SQLITE_LOCK_NONE {
            return Err(ffi::SQLITE_BUSY);
        }
        let must_wait = level == ffi::SQLITE_LOCK_EXCLUSIVE && shared.readers > 1;
        self.level = if must_wait { ffi::SQLITE_LOCK_PENDING } else { level };
        shared.writer = self.level;
        if must_wait { Err(ffi::SQLITE_BUSY) } else { Ok(()) }
    }

    pub fn unlock(&mut self, level: c_int) {
        let mut shared = lock(&self.shared);
        if level >= self.level {
            return;
        }
        if self.level > ffi::SQLITE_LOCK_SHARED {
            shared.writer = ffi::SQLITE_LOCK_NONE;
        }
        shared.readers -= u32::from(level == ffi::SQLITE_LOCK_NONE);
        self.level = level;
    }

    pub fn is_reserved(&self) -> bool {
        lock(&self.shared).writer != ffi::SQLITE_LOCK_NONE
    }

    /// A region of the log's index, valid until `release_index`. Null if it is absent and not to be made.
    pub fn index_region(&mut self, number: usize, bytes: usize, extend: bool) -> *mut u32 {
        let mut shared = lock(&self.shared);
        shared.index_users += u32::from(!std::mem::replace(&mut self.uses_index, true));
        if extend && shared.regions.len() <= number {
            shared.regions.resize_with(number + 1, || vec![0; bytes.div_ceil(size_of::<u32>())].into());
        }
        shared.regions.get_mut(number).map_or(std::ptr::null_mut(), |region| region.as_mut_ptr())
    }

    /// Sets this connection's hold on some of the index's locks: 0 for none, 1 to read, -1 to write.
    pub fn lock_index(&mut self, slots: std::ops::Range<usize>, hold: i32) -> Outcome {
        let mut shared = lock(&self.shared);
        let (Some(all), Some(own)) = (shared.index_locks.get_mut(slots.clone()), self.index_locks.get_mut(slots))
        else {
            return Err(ffi::SQLITE_IOERR_SHMLOCK);
        };
        let conflicts = |others: i32| (hold < 0 && others != 0) || (hold > 0 && others < 0);
        if all.iter().zip(&*own).any(|(all, own)| conflicts(all - own)) {
            return Err(ffi::SQLITE_BUSY);
        }
        for (all, own) in all.iter_mut().zip(own) {
            *all += hold - std::mem::replace(own, hold);
        }
        Ok(())
    }

    pub fn release_index(&mut self) {
        let _ = self.lock_index(0..self.index_locks.len(), 0);
        let mut shared = lock(&self.shared);
        shared.index_users -= u32::from(std::mem::take(&mut self.uses_index));
        if shared.index_users == 0 {
            shared.regions.clear();
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.release_index();
        self.unlock(ffi::SQLITE_LOCK_NONE);
        if let Some(fd) = self.fd {
            let _ = call_raw(Call::Close { fd });
        }
        let mut databases = lock(&DATABASES);
        if Arc::strong_count(&self.shared) == 1 {
            databases.remove(&self.path);
        }
    }
}

/// Removes the write-ahead logs that are open and empty, as closing their databases would.
pub(super) fn remove_empty_logs() {
    let logs: Vec<_> = lock(&DATABASES).keys().filter(|path| path.ends_with(b"-wal")).cloned().collect();
    for log in logs {
        if stat(Target::NoFollow(At::cwd(&log[..]))).is_some_and(|metadata| metadata.size == 0) {
            let _ = remove(&log);
        }
    }
}
