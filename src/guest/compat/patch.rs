//! Puts a correction in front of a native function or method.

use rustpython_vm::builtins::{PyType, PyTypeRef};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Py, PyObject, PyResult, VirtualMachine};

/// Receives the original and the call's arguments; a method's first is its receiver.
pub(super) type Correction = fn(&PyObject, FuncArgs, &VirtualMachine) -> PyResult;

pub(super) fn function(module: &PyObject, name: &'static str, correction: Correction, vm: &VirtualMachine) -> PyResult<()> {
    let original = module.get_attr(name, vm)?;
    let corrected = vm.new_function(name, move |args: FuncArgs, vm: &VirtualMachine| correction(&original, args, vm));
    replace(module, name, corrected.into(), vm)
}

/// Sets a module's function, keeping the `__module__` by which `pickle` finds it.
pub(super) fn replace(module: &PyObject, name: &'static str, function: rustpython_vm::PyObjectRef, vm: &VirtualMachine) -> PyResult<()> {
    function.set_attr("__module__", module.get_attr("__name__", vm)?, vm)?;
    module.set_attr(name, function, vm)
}

/// Native types belong to the process, so a caller must do this only once for each method.
pub(super) fn method(class: &'static Py<PyType>, name: &'static str, correction: Correction, vm: &VirtualMachine) {
    let key = vm.ctx.intern_str(name);
    if let Some(original) = class.get_direct_attr(key) {
        let corrected = move |args: FuncArgs, vm: &VirtualMachine| correction(&original, args, vm);
        class.set_attr(key, vm.new_method(name, class, corrected).into());
    }
}

/// A native type of `module`, which lives as long as the process.
pub(super) fn native_type(module: &PyObject, name: &'static str, vm: &VirtualMachine) -> PyResult<&'static Py<PyType>> {
    let class: PyTypeRef = module.get_attr(name, vm)?.try_into_value(vm)?;
    Ok(Box::leak(Box::new(class)))
}
