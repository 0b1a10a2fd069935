//! Run a Python script against a folder without touching it.

mod cancel;
mod draft;
mod engine;
mod error;
mod function;
#[cfg(feature = "interpreter")]
mod guest;
mod kernel;
mod review;
mod sandbox;
mod value;
mod workspace;

pub use cancel::CancelHandle;
pub use draft::{Approval, Approved, Change, Decision, Denied, Draft, DraftSummary, FileStat, Pending, State};
pub use draft::{CheckResult, CheckStatus, GateResult, GateVerdict, TestCounts};
pub use draftrun_policy::{Access, AccessSet, Denial, Limit, LimitExceeded, Limits, Policy, Profile, Stats, Verdict};
pub use draftrun_policy::{Check, GateCommand, PolicyFile, PolicyFileError, Recipe};
pub use draftrun_vfs::{ChangeKind, Escaped, LineRole, PatchLine};
pub use engine::Engine;
#[cfg(feature = "interpreter")]
pub use engine::worker::serve_if_worker;
pub use engine::worker::{Confinement, Safeguard, WorkerOptions};
pub use error::Error;
pub use function::{Context, Function, FunctionError};
pub use kernel::Stream;
pub use kernel::effects::{Effect, EffectKind, EffectOrigin, EffectOutcome};
pub use kernel::report::{ScriptError, Status};
pub use review::{CheckOptions, Gate, GateAnswer, Reviewers};
pub use sandbox::{Sandbox, SandboxBuilder, Script};
pub use value::{Value, ValueError};
pub use workspace::{Collected, DraftList, Progress, Recovery, RecoveryOutcome, Workspace};
