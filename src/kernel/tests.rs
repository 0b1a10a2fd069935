//! The kernel, driven by calls and no interpreter.
