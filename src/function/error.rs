//! How a host function fails.

use std::{fmt, io};

use draftrun_vfs::Escaped;

use crate::kernel::call::Fault;

/// An exception for the script. Any Rust error converts into a `RuntimeError` with its message.
#[derive(Clone, Debug)]
pub struct FunctionError(Fault);

impl FunctionError {
    /// Raises the built-in exception called `class`, such as `"KeyError"`.
    pub fn new(class: impl Into<String>, message: impl Into<String>) -> Self {
        Self(Fault::Raise { class: class.into(), message: message.into() })
    }

    /// Why a [`Context`](super::Context) could not use a path, if that is what this is.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        if let Fault::Os(fault) = &self.0 { Some(io::Error::from_raw_os_error(fault.errno).kind()) } else { None }
    }

    pub(super) fn from_fault(fault: Fault) -> Self {
        Self(fault)
    }

    pub(super) fn into_fault(self) -> Fault {
        self.0
    }
}

impl<E: std::error::Error> From<E> for FunctionError {
    fn from(error: E) -> Self {
        Self::new("RuntimeError", error.to_string())
    }
}

impl fmt::Display for FunctionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Fault::Raise { class, message } => write!(f, "{class}: {message}"),
            Fault::Stopped => f.write_str("the run has ended"),
            Fault::Os(fault) => {
                let cause =
                    fault.message.clone().unwrap_or_else(|| io::Error::from_raw_os_error(fault.errno).to_string());
                write!(f, "{}: {cause}", Escaped(fault.path.as_ref().map_or(b"", |path| path)))
            }
        }
    }
}
