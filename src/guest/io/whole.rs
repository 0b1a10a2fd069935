//! Reads or writes a whole UTF-8 file with the calls that `open` would make, but without its three layers of objects.

use draftrun_policy::Limit;
use rustpython_vm::builtins::PyStrRef;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};

use super::file::open_path;
use super::mode::Mode;
use crate::guest::args::require_fspath;
use crate::guest::errors::os_error;
use crate::guest::run::{FromAnswer, ask, enforce};
use crate::kernel::call::{Call, Fd, Kind};

/// With universal newlines.
pub(in crate::guest) fn read_utf8(path: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    let bytes: Vec<u8> = on_file(path, Mode::READ, |fd| Call::Read { fd, len: None, offset: None }, vm)?;
    match String::from_utf8(bytes) {
        Ok(text) if text.contains('\r') => Ok(vm.new_pyobj(text.replace("\r\n", "\n").replace('\r', "\n"))),
        Ok(text) => Ok(vm.new_pyobj(text)),
        // This raises the usual error.
        Err(error) => vm.call_method(&vm.new_pyobj(error.into_bytes()), "decode", ()),
    }
}

/// Does nothing, and says so, if the text is not valid UTF-8.
pub(in crate::guest) fn write_utf8(path: PyObjectRef, text: PyStrRef, vm: &VirtualMachine) -> PyResult<bool> {
    let Some(text) = text.to_str() else { return Ok(false) };
    enforce(Limit::IoCallBytes, text.len(), vm)?;
    let data = text.as_bytes().to_vec().into();
    on_file(path, Mode::WRITE, |fd| Call::Write { fd, data, offset: None }, vm).map(|()| true)
}

fn on_file<T: FromAnswer>(
    path: PyObjectRef,
    mode: Mode,
    call: impl FnOnce(Fd) -> Call,
    vm: &VirtualMachine,
) -> PyResult<T> {
    let name = require_fspath(path, vm)?;
    let (fd, metadata) = open_path(&name, mode, vm)?;
    let answer = if metadata.kind == Kind::Directory {
        Err(os_error(libc::EISDIR, &[&name], vm))
    } else {
        ask(call(fd), &[], vm)
    };
    ask::<()>(Call::Close { fd }, &[], vm).and(answer)
}
