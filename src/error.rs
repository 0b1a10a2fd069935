//! Failures of the host. Whatever a script does is reported in its draft instead.

use std::io;
use std::path::PathBuf;

use draftrun_vfs::{BlobError, Escaped};

/// draftrun itself could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot be used.
    #[error("{0}")]
    Config(String),
    /// A file or folder of the host could not be used.
    #[error("cannot {action} {}: {source}", Escaped(path.as_os_str().as_encoded_bytes()))]
    #[non_exhaustive]
    Io {
        /// What was tried, such as "open the folder".
        action: &'static str,
        /// What it was tried on.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// Stored contents are missing or corrupt.
    #[error("{0}")]
    Blob(String),
    /// The engine could not start a run.
    #[error("{0}")]
    Engine(String),
    /// The engine was running as many scripts as it may, for longer than a run may wait.
    #[error("the engine is busy: waited {waited:.1?} behind its {concurrency} running script(s)")]
    #[non_exhaustive]
    Busy {
        /// How long the run waited.
        waited: std::time::Duration,
        /// The most scripts that the engine runs at once.
        concurrency: usize,
    },
    /// This system cannot confine a worker, and the host has not allowed one without.
    #[error("the worker cannot be confined here, so no script was run ({0})")]
    Unconfined(crate::Confinement),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }
}

impl From<BlobError> for Error {
    fn from(error: BlobError) -> Self {
        Self::Blob(error.to_string())
    }
}
