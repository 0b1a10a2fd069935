//! Corrections that make RustPython give CPython 3.14's results.

use rustpython_vm::builtins::PyModuleDef;
use rustpython_vm::{Context, PyObject, PyResult, VirtualMachine};

/// Python modules served in place of the frozen standard library's, by name.
pub(super) const PYTHON_MODULES: &[(&str, &str)] = &[];

/// Native modules that replace RustPython's own, or that it lacks.
pub(super) fn native_modules(_ctx: &Context, _options: super::Options) -> Vec<&'static PyModuleDef> {
    Vec::new()
}

/// Corrects the built-in functions and types.
pub(super) fn install(_vm: &VirtualMachine) -> PyResult<()> {
    Ok(())
}

/// Corrects a standard-library module that has just been executed.
pub(super) fn after_import(_name: &str, _module: &PyObject, _vm: &VirtualMachine) -> PyResult<()> {
    Ok(())
}
