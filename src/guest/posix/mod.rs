//! The `posix` module, on which `os`, `pathlib`, `shutil` and `tempfile` run unchanged.

mod attributes;
mod descriptors;
mod listing;
mod paths;
mod process;
mod records;

use rustpython_vm::builtins::PyModule;
use rustpython_vm::{Py, PyResult, VirtualMachine};

use super::native::add_functions;
pub(super) use records::stat_result;

macro_rules! constants {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), libc::$name as i64)),*] };
}

#[rustfmt::skip]
const CONSTANTS: &[(&str, i64)] = constants![
    O_RDONLY, O_WRONLY, O_RDWR, O_ACCMODE, O_APPEND, O_CREAT, O_EXCL, O_TRUNC, O_CLOEXEC, O_DIRECTORY, O_NOFOLLOW,
    O_NONBLOCK, O_NDELAY, O_NOCTTY, O_SYNC, O_DSYNC, O_RSYNC, O_ASYNC, O_NOATIME, O_LARGEFILE, O_DIRECT,
    F_OK, R_OK, W_OK, X_OK, F_LOCK, F_TLOCK, F_ULOCK, F_TEST, SEEK_DATA, SEEK_HOLE, ST_RDONLY, ST_NOSUID,
    POSIX_FADV_NORMAL, POSIX_FADV_SEQUENTIAL, POSIX_FADV_RANDOM, POSIX_FADV_NOREUSE, POSIX_FADV_WILLNEED,
    POSIX_FADV_DONTNEED, XATTR_CREATE, XATTR_REPLACE, GRND_NONBLOCK, GRND_RANDOM, WNOHANG, WUNTRACED, WCONTINUED,
    PRIO_PROCESS, PRIO_PGRP, PRIO_USER,
];

/// `sysexits.h`, from 64 on.
#[rustfmt::skip]
const EXIT_CODES: [&str; 15] = [
    "EX_USAGE", "EX_DATAERR", "EX_NOINPUT", "EX_NOUSER", "EX_NOHOST", "EX_UNAVAILABLE", "EX_SOFTWARE", "EX_OSERR",
    "EX_OSFILE", "EX_CANTCREAT", "EX_IOERR", "EX_TEMPFAIL", "EX_PROTOCOL", "EX_NOPERM", "EX_CONFIG",
];

/// `os` builds its `supports_*` sets from these.
#[rustfmt::skip]
const FEATURES: [&str; 24] = [
    "HAVE_FACCESSAT", "HAVE_FCHDIR", "HAVE_FCHMOD", "HAVE_FCHMODAT", "HAVE_FCHOWN", "HAVE_FCHOWNAT", "HAVE_FDOPENDIR",
    "HAVE_FPATHCONF", "HAVE_FSTATAT", "HAVE_FSTATVFS", "HAVE_FTRUNCATE", "HAVE_FUTIMENS", "HAVE_LCHOWN", "HAVE_LINKAT",
    "HAVE_LSTAT", "HAVE_MKDIRAT", "HAVE_MKFIFOAT", "HAVE_MKNODAT", "HAVE_OPENAT", "HAVE_READLINKAT", "HAVE_RENAMEAT",
    "HAVE_SYMLINKAT", "HAVE_UNLINKAT", "HAVE_UTIMENSAT",
];

pub(super) fn fill(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    let exit_codes = EXIT_CODES.into_iter().zip(64..).chain([("EX_OK", 0)]);
    for (name, value) in CONSTANTS.iter().copied().chain(exit_codes) {
        module.set_attr(name, vm.new_pyobj(value), vm)?;
    }
    module.set_attr("_have_functions", vm.ctx.new_list(FEATURES.map(|name| vm.new_pyobj(name)).into()), vm)?;
    module.set_attr("environ", vm.ctx.new_dict(), vm)?;
    module.set_attr("error", vm.ctx.exceptions.os_error.to_owned(), vm)?;
    for table in [attributes::FUNCTIONS, descriptors::FUNCTIONS, paths::FUNCTIONS] {
        add_functions(module, table, vm)?;
    }
    listing::fill(module, vm)?;
    process::fill(module, vm)?;
    records::fill(module, vm)
}
