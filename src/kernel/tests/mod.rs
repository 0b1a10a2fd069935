//! The kernel, driven by calls and no interpreter.

mod hostile;
mod model;
mod reads;

use std::sync::Arc;

use draftrun_policy::{Limits, Policy};
use draftrun_vfs::{Base, Changes, Kind, MemoryTree, Overlay, RelPath};
use proptest::test_runner::{Config, RngSeed};

use super::call::{At, Ending};
use super::report::Report;
use super::{Budget, Guard, Kernel};
use crate::CancelHandle;

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

fn at(text: &str) -> At {
    At::cwd(text)
}

fn tree(files: &[(&str, &str)]) -> MemoryTree {
    let mut tree = MemoryTree::default();
    for (name, contents) in files {
        tree.insert(path(name), Kind::File, 0o644, contents.as_bytes().into());
    }
    tree
}

fn kernel_with(base: impl Base + 'static, policy: Policy, limits: Limits) -> Kernel {
    let root = path("workspace");
    let overlay = Overlay::new(Arc::new(base), &root, None).unwrap();
    let guard = Guard::new(Arc::new(policy), &root, &[], Vec::new());
    Kernel::new(overlay, guard, Budget::new(limits, CancelHandle::new()), None)
}

fn kernel(base: impl Base + 'static) -> Kernel {
    kernel_with(base, Policy::default(), Limits::default())
}

fn finish(kernel: Kernel) -> (Report, Changes) {
    kernel.finish(Some(Ending::Exited(0))).unwrap()
}

/// `PROPTEST_CASES` asks for a longer run.
fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(0x6472_6166), failure_persistence: None, ..Config::default() }
}
