//! Corrections to compiled patterns.

use std::sync::OnceLock;

use rustpython_vm::builtins::PyBytes;
use rustpython_vm::common::wtf8::Wtf8;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::patch;

pub(super) fn correct(module: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    static DONE: OnceLock<PyResult<()>> = OnceLock::new();
    let correct = || {
        let pattern = patch::native_type(module, "Pattern", vm)?;
        patch::method(pattern, "sub", substitute, vm);
        patch::method(pattern, "subn", substitute, vm);
        Ok(())
    };
    DONE.get_or_init(correct).clone()
}

/// A replacement function that returns `None` deletes the match.
fn substitute(original: &PyObject, mut args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let replacement = args.args.get_mut(1).or(args.kwargs.get_mut(Wtf8::new("repl")));
    if let Some(replacement) = replacement.filter(|replacement| replacement.is_callable()) {
        let function = replacement.clone();
        let replace = move |found: PyObjectRef, vm: &VirtualMachine| -> PyResult {
            let text = function.call((found.clone(),), vm)?;
            if !vm.is_none(&text) {
                return Ok(text);
            }
            let is_bytes = found.get_attr("re", vm)?.get_attr("pattern", vm)?.downcastable::<PyBytes>();
            Ok(if is_bytes { vm.ctx.empty_bytes.clone().into() } else { vm.ctx.empty_str.to_owned().into() })
        };
        *replacement = vm.new_function("repl", replace).into();
    }
    original.call(args, vm)
}
