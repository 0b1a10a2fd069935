//! Corrections to compiled patterns.

use rustpython_vm::builtins::{PyBytes, PyModule};
use rustpython_vm::common::wtf8::Wtf8;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Py, PyObjectRef, PyResult, VirtualMachine};

use crate::guest::native::{Override, function, native_class};

static SUB: Override = Override::new(function!("sub", sub, METHOD));
static SUBN: Override = Override::new(function!("subn", subn, METHOD));

pub(super) fn correct(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
    let pattern = native_class(module, "Pattern", vm)?;
    SUB.install_on(pattern, vm);
    SUBN.install_on(pattern, vm);
    Ok(())
}

fn sub(args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    SUB.call_original(accept_none(args, vm), vm)
}

fn subn(args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    SUBN.call_original(accept_none(args, vm), vm)
}

/// A replacement function that returns `None` deletes the match.
fn accept_none(mut args: FuncArgs, vm: &VirtualMachine) -> FuncArgs {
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
    args
}
