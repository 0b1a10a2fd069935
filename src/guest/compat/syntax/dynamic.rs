//! Applies the remedy of `folding` to what is compiled while a script runs: imports, `compile`, `eval` and `exec`.

use std::borrow::Cow;

use rustpython_vm::builtins::{PyBytes, PyCode, PyStr};
use rustpython_vm::function::{FuncArgs, PyMethodDef};
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::folding::shield_constants;
use super::{COMPILE, FLAGS, ONLY_AST, SOURCE};
use crate::guest::native::{Override, function};

/// The Python module that rewrites a tree of `ast` objects.
pub(in crate::guest::compat) const TREE_FOLDING: &str = "_draftrun_folding";

static EVAL: Override = Override::new(PyMethodDef {
    doc: Some("eval(source, /, globals=None, locals=None)\n--\n\nEvaluate an expression."),
    ..function!(eval)
});

static EXEC: Override = Override::new(PyMethodDef {
    doc: Some("exec(source, /, globals=None, locals=None, *, closure=None)\n--\n\nExecute statements."),
    ..function!(exec)
});

pub(super) fn install(vm: &VirtualMachine) -> PyResult<()> {
    EVAL.install(&vm.builtins, vm)?;
    EXEC.install(&vm.builtins, vm)
}

fn eval(args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    EVAL.call_original(precompiled(args, "eval", vm)?, vm)
}

fn exec(args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    EXEC.call_original(precompiled(args, "exec", vm)?, vm)
}

/// Replaces a source that needs the remedy with its code.
fn precompiled(mut args: FuncArgs, mode: &str, vm: &VirtualMachine) -> PyResult<FuncArgs> {
    if let Some(source) = args.args.first_mut().filter(|source| is_text_at_risk(source)) {
        let text = if mode == "eval" { vm.call_method(source, "lstrip", ())? } else { source.clone() };
        *source = compile(vec![text, vm.new_pyobj("<string>"), vm.new_pyobj(mode)].into(), vm)?;
    }
    Ok(args)
}

/// Compiles with the arguments of `compile`.
pub(super) fn compile(mut args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    // This gives the errors and the warnings.
    let checked = COMPILE.call_original(args.clone(), vm)?;
    let Some(source) = args.args.get(SOURCE).or(args.kwargs.get("source")).cloned() else { return Ok(checked) };
    let is_tree = || source.get_attr("_fields", vm).is_ok();
    let tree = match checked.downcastable::<PyCode>() {
        true if is_text_at_risk(&source) => parse(args.clone(), vm)?,
        true if is_tree() => source,
        _ => return Ok(checked),
    };
    let shielded = vm.call_method(&*vm.import(TREE_FOLDING, 0)?, "shield_constants", (tree,))?;
    if vm.is_none(&shielded) {
        return Ok(checked);
    }
    set_argument(&mut args, SOURCE, "source", shielded);
    COMPILE.call_original(args, vm)
}

fn parse(mut args: FuncArgs, vm: &VirtualMachine) -> PyResult {
    vm.import("_ast", 0)?;
    let flags = args.args.get(FLAGS).or(args.kwargs.get("flags"));
    let flags = flags.map_or(Ok(0), |flags| flags.try_to_value::<i32>(vm))?;
    set_argument(&mut args, FLAGS, "flags", vm.new_pyobj(flags | ONLY_AST));
    super::compile(args, vm)
}

fn set_argument(args: &mut FuncArgs, position: usize, name: &str, value: PyObjectRef) {
    match args.args.len().cmp(&position) {
        std::cmp::Ordering::Greater => args.args[position] = value,
        std::cmp::Ordering::Equal if position > 0 && !args.kwargs.contains_key(name) => args.args.push(value),
        _ => drop(args.kwargs.insert(name.into(), value)),
    }
}

fn is_text_at_risk(source: &PyObject) -> bool {
    let text: Cow<'_, str> = match (source.downcast_ref::<PyStr>(), source.downcast_ref::<PyBytes>()) {
        (Some(text), _) => text.to_string_lossy(),
        (_, Some(bytes)) => String::from_utf8_lossy(bytes.as_bytes()),
        _ => return false,
    };
    (text.contains('/') || text.contains("**"))
        && super::parse_guarded(text.trim_start(), ruff_python_parser::Mode::Module)
            .and_then(|parsed| parsed.into_syntax().module())
            .is_some_and(|mut module| shield_constants(&mut module.body))
}
