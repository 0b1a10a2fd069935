//! The host's side: starts the parent, keeps workers ready and supervises their runs.

mod log;
mod parent;
mod pool;
mod program;
mod queue;
mod supervise;
mod worker;

use std::os::fd::AsFd;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{CancelHandle, Error};

pub(super) use pool::{Pool, Settings};
pub(super) use program::Program;

/// How long a worker may take to boot. It needs a tenth of a second, but the machine may be swamped.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);

/// Why a caller has no worker.
enum StartError {
    Cancelled,
    /// A process has died, and a new one may do better.
    Gone,
    Failed(Error),
}

impl From<Error> for StartError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Waits for `events`, or for one polling interval. Returns those that came.
fn poll_briefly(socket: impl AsFd, events: PollFlags) -> PollFlags {
    const INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: CancelHandle::POLL.subsec_nanos() as _ };
    let mut fds = [PollFd::new(&socket, events)];
    poll(&mut fds, Some(&INTERVAL)).map_or(PollFlags::empty(), |_| fds[0].revents())
}

/// Waits until a process that is starting has written or hung up.
fn await_startup(socket: impl AsFd, program: &Program, cancel: &CancelHandle) -> Result<PollFlags, StartError> {
    let started = Instant::now();
    loop {
        let events = poll_briefly(&socket, PollFlags::IN);
        if !events.is_empty() {
            return Ok(events);
        }
        if cancel.is_cancelled() {
            return Err(StartError::Cancelled);
        }
        if started.elapsed() > STARTUP_TIMEOUT {
            let seconds = STARTUP_TIMEOUT.as_secs();
            return Err(Error::Engine(format!("the worker {program} did not answer within {seconds} seconds")).into());
        }
    }
}
