//! A host function's view of the run that called it.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_bytes::ByteBuf;

use super::FunctionError;
use crate::kernel::SharedKernel;
use crate::kernel::call::{Answer, At, Call, Fault, OsFault, Target, Tool};

/// The files as the calling script sees them, under the same policy and limits.
///
/// Relative paths start at the script's working directory. Each operation is one OS call in the ledger and the
/// effect log, and a denial denies the draft. Returning its error raises the matching `OSError`.
pub struct Context {
    pub(super) kernel: SharedKernel,
    pub(super) function: Arc<str>,
    pub(super) deadline: Instant,
}

impl Context {
    /// The contents of a file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>, FunctionError> {
        match self.call(path.as_ref(), |path| Call::Tool(Tool::Read { path }))? {
            Answer::Bytes(contents) => Ok(contents.into_vec()),
            other => Err(unexpected(&other)),
        }
    }

    /// The contents of a UTF-8 file.
    pub fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String, FunctionError> {
        let not_text = |error| FunctionError::new("ValueError", format!("{}: {error}", path.as_ref().display()));
        String::from_utf8(self.read(&path)?).map_err(not_text)
    }

    /// Creates or replaces a file.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), FunctionError> {
        let data = contents.as_ref().to_vec().into();
        self.call(path.as_ref(), |path| Call::Tool(Tool::Write { path, data, append: false })).map(drop)
    }

    /// The sorted entries of a directory, as absolute paths.
    pub fn list(&self, path: impl AsRef<Path>) -> Result<Vec<PathBuf>, FunctionError> {
        match self.call(path.as_ref(), |path| Call::Tool(Tool::List { path }))? {
            Answer::Paths(paths) => Ok(paths.iter().map(|path| OsStr::from_bytes(path).into()).collect()),
            other => Err(unexpected(&other)),
        }
    }

    /// Whether anything is at a path.
    pub fn exists(&self, path: impl AsRef<Path>) -> Result<bool, FunctionError> {
        match self.call(path.as_ref(), |path| Call::Access { target: Target::Follow(At { dir: None, path }), mode: 0 })
        {
            Err(error) if matches!(error.io_kind(), Some(ErrorKind::NotFound | ErrorKind::NotADirectory)) => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Makes a directory and any missing parents.
    pub fn create_dir_all(&self, path: impl AsRef<Path>) -> Result<(), FunctionError> {
        self.call(path.as_ref(), |path| Call::Tool(Tool::Mkdir { path, parents: true, exist_ok: true })).map(drop)
    }

    /// Removes a file or an empty directory.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<(), FunctionError> {
        self.call(path.as_ref(), |path| Call::Tool(Tool::Remove { path, recursive: false, missing_ok: false }))
            .map(drop)
    }

    /// How much longer the run may take: zero once it has ended. Slow work should give up by then.
    pub fn time_left(&self) -> Duration {
        let is_over = self.kernel.with(|kernel| Ok(kernel.is_stopped() || kernel.budget().clock().check().is_err()));
        if is_over == Ok(false) { self.deadline.saturating_duration_since(Instant::now()) } else { Duration::ZERO }
    }

    fn call(&self, path: &Path, make: impl FnOnce(ByteBuf) -> Call) -> Result<Answer, FunctionError> {
        let path = ByteBuf::from(path.as_os_str().as_bytes());
        let reply = self.kernel.with(|kernel| kernel.handle(make(path.clone()), Some(&self.function)));
        reply.map_err(|fault| match fault {
            Fault::Os(fault) => {
                FunctionError::from_fault(Fault::Os(OsFault { path: fault.path.or(Some(path)), ..fault }))
            }
            other => FunctionError::from_fault(other),
        })
    }
}

fn unexpected(answer: &Answer) -> FunctionError {
    FunctionError::new("SystemError", format!("unexpected answer from the kernel: {answer:?}"))
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("function", &self.function).finish_non_exhaustive()
    }
}
