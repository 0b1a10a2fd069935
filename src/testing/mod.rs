//! A harness for testing scripts, policies and host functions. It needs no disk and no worker.
//!
//! ```
//! use draftrun::testing::Harness;
//! use draftrun::{ChangeKind, EffectKind};
//!
//! Harness::new()
//!     .file("notes.txt", "teh cat\n")
//!     .run("vsh_patch('notes.txt', 'teh', 'the')")
//!     .assert_allowed()
//!     .assert_file("notes.txt", "the cat\n")
//!     .assert_changes([("notes.txt", ChangeKind::Modify)])
//!     .assert_effect(EffectKind::Patch, "notes.txt");
//! ```
//!
//! Everything here panics where the library would return an error. A failed assertion shows the whole run.

mod outcome;

use std::time::{Duration, SystemTime};

use draftrun_vfs::{Kind, MemoryTree, RelPath};

pub use outcome::Outcome;

use crate::{Engine, Function, Limits, Policy, Sandbox, SandboxBuilder, Script, Workspace};

/// 2025-01-01T00:00:00Z.
const START: Duration = Duration::from_secs(1_735_689_600);

/// A workspace in memory, and the settings to run scripts on it.
///
/// Runs repeat: the clock starts at 2025-01-01 UTC and the seed is 0, unless [`configure`](Self::configure) says otherwise.
#[derive(Clone, Debug)]
#[must_use]
pub struct Harness {
    tree: MemoryTree,
    builder: SandboxBuilder,
}

impl Default for Harness {
    fn default() -> Self {
        Self::with_engine(Engine::in_process())
    }
}

impl Harness {
    /// An empty workspace, the in-process engine and the default policy.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same on another engine.
    pub fn with_engine(engine: Engine) -> Self {
        Self {
            tree: MemoryTree::default(),
            builder: Sandbox::builder(engine).clock(SystemTime::UNIX_EPOCH + START).seed(0),
        }
    }

    /// Adds a file, and its parents.
    #[track_caller]
    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.entry(path, Kind::File, 0o644, contents.as_ref())
    }

    /// Adds a file with the mode 755.
    #[track_caller]
    pub fn executable(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.entry(path, Kind::File, 0o755, contents.as_ref())
    }

    /// Adds a directory.
    #[track_caller]
    pub fn directory(self, path: &str) -> Self {
        self.entry(path, Kind::Directory, 0o755, b"")
    }

    /// Adds a symlink.
    #[track_caller]
    pub fn symlink(self, path: &str, target: &str) -> Self {
        self.entry(path, Kind::Symlink, 0o777, target.as_bytes())
    }

    /// Sets the policy.
    pub fn policy(self, policy: Policy) -> Self {
        self.configure(|builder| builder.policy(policy))
    }

    /// Sets the limits.
    pub fn limits(self, limits: Limits) -> Self {
        self.configure(|builder| builder.limits(limits))
    }

    /// Adds a host function.
    pub fn function(self, function: Function) -> Self {
        self.configure(|builder| builder.function(function))
    }

    /// Changes any other setting of the sandbox.
    pub fn configure(self, change: impl FnOnce(SandboxBuilder) -> SandboxBuilder) -> Self {
        Self { builder: change(self.builder), ..self }
    }

    /// Runs a script on a fresh copy of the workspace.
    #[track_caller]
    pub fn run(&self, script: impl Into<Script>) -> Outcome {
        match self.builder.clone().build() {
            Ok(sandbox) => Outcome::of(sandbox, Workspace::from_tree(self.tree.clone()), script.into()),
            Err(error) => panic!("cannot build the sandbox: {error}"),
        }
    }

    #[track_caller]
    fn entry(mut self, path: &str, kind: Kind, mode: u32, data: &[u8]) -> Self {
        match RelPath::new(path.trim_end_matches('/')) {
            Ok(path) => self.tree.insert(path, kind, mode, data.into()),
            Err(error) => panic!("{error}"),
        }
        self
    }
}
