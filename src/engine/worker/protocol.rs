//! What the host, the parent and a worker say to each other.
//!
//! A worker sends one [`Greeting`], receives one `Job`, and then sends [`Message`]s.
//! The host answers each [`Message::Call`] with a [`Response`].

use serde::{Deserialize, Serialize};

use super::Confinement;
use crate::kernel::call::{Call, Ending, Reply};
use crate::{Limit, Limits};

/// The first argument of a program that is to act as the parent.
pub(super) const WORKER_ARGUMENT: &str = "--draftrun-worker";
/// Follows [`WORKER_ARGUMENT`] when the common modules should be imported ahead of the forks.
pub(super) const PRELOAD_ARGUMENT: &str = "--preload";

/// How the parent's first line starts, in every version.
pub(super) const BANNER_PREFIX: &str = "draftrun worker ";

/// A worker's exit code when an allocation failed.
pub(super) const EXIT_OUT_OF_MEMORY: i32 = 77;
/// The exit code after a panic, as in any Rust program.
pub(super) const EXIT_PANICKED: i32 = 101;

/// Frames do not describe themselves, so builds that define them differently must not meet,
/// even if they carry one version number.
const FINGERPRINT: u32 = {
    let calls = fingerprint(0x811c_9dc5, include_bytes!("../../kernel/call.rs"));
    let report = fingerprint(calls, include_bytes!("confinement.rs"));
    fingerprint(report, include_bytes!("protocol.rs"))
};

/// FNV-1a, blind to the line ends of a checkout.
const fn fingerprint(mut hash: u32, mut text: &[u8]) -> u32 {
    while let [byte, rest @ ..] = text {
        if *byte != b'\r' {
            hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
        }
        text = rest;
    }
    hash
}

/// What must match exactly between a host and its worker program.
pub(super) fn version() -> String {
    format!("{} (protocol {FINGERPRINT:08x})", env!("CARGO_PKG_VERSION"))
}

/// The byte that asks the parent for a worker. The worker's socket and lifeline travel with it.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Demand {
    /// A caller is waiting.
    Now,
    /// There is time to take the page faults of a run in advance.
    Spare,
}

/// A worker's first frame. It has seen no script yet, so the host can believe it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Greeting {
    Ready(Ready),
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ready {
    pub pid: u32,
    /// The memory of the booted interpreter, which is not the script's.
    pub resident_bytes: u64,
    pub confinement: Confinement,
}

/// A frame from a worker that is running a script.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Message {
    Call(Call),
    /// A call that gets no response.
    Post(Call),
    Ended(Ending),
    OutOfMemory {
        requested: u64,
    },
    /// Stands in for a message beyond [`max_message_bytes`], naming the limit that it would pass.
    TooLarge {
        limit: Limit,
        attempted: u64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Response {
    pub reply: Reply,
    /// Whether a core is free for the worker to spin on while it waits.
    pub may_spin: bool,
}

/// More than any message within `limits` can need.
pub(super) fn max_message_bytes(limits: &Limits) -> u64 {
    const SLACK: u64 = 1 << 20;
    let sizes = [Limit::IoCallBytes, Limit::OutputBytes, Limit::ResultBytes, Limit::ExceptionBytes, Limit::PathBytes];
    let largest = sizes.into_iter().map(|limit| limits.get(limit)).fold(0, u64::max);
    // A call can carry two of a kind, as a patch does.
    largest.saturating_mul(2).saturating_add(SLACK)
}
