//! Lets `#[pyclass]` compile in a debug build against an optimised RustPython.

use rustpython_vm::types::PyTypeFlags;

/// With debug assertions on in this crate, the macro names a flag that RustPython
/// has only if they are on there too. Where it is missing, this one is found instead.
pub(in crate::guest) trait DebugFlag {
    /// Every native class is immutable anyway.
    const _CREATED_WITH_FLAGS: u8 = PyTypeFlags::IMMUTABLETYPE;
}

impl DebugFlag for PyTypeFlags {}
