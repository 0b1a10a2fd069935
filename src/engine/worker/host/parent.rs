//! The host's handle on the process that forks workers.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use draftrun_vfs::Escaped;
use rustix::event::PollFlags;
use rustix::io::retry_on_intr;
use rustix::net::{RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, recv, sendmsg};

use super::{Program, STARTUP_TIMEOUT, StartError, await_startup, log, poll_briefly};
use crate::engine::worker::protocol::{self, BANNER_PREFIX, Demand, PRELOAD_ARGUMENT};
use crate::{CancelHandle, Error};

/// How long the parent gets to reap its workers and leave, before it is killed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Parent {
    pub program: Program,
    process: Child,
    control: UnixStream,
    version_matches: AtomicBool,
    logger: Option<JoinHandle<()>>,
}

impl Parent {
    pub fn spawn(program: &Program, preload: bool) -> Result<Self, Error> {
        Self::try_spawn(program, preload).map_err(Error::io("start the worker", program.path()))
    }

    fn try_spawn(program: &Program, preload: bool) -> io::Result<Self> {
        let (control, their_control) = UnixStream::pair()?;
        control.set_write_timeout(Some(STARTUP_TIMEOUT))?;
        let (stderr, their_stderr) = io::pipe()?;
        let process = program
            .command()
            .args(preload.then_some(PRELOAD_ARGUMENT))
            .stdin(OwnedFd::from(their_control))
            .stdout(their_stderr.try_clone()?)
            .stderr(their_stderr)
            .spawn()?;
        let mut parent =
            Self { program: program.clone(), process, control, version_matches: AtomicBool::new(false), logger: None };
        let log_stderr = || log::drain(stderr, |line| tracing::warn!(?line, "the worker wrote to stderr"));
        parent.logger = Some(thread::Builder::new().name("draftrun-log".into()).spawn(log_stderr)?);
        Ok(parent)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Waits for the program's first line, and checks that it is a worker of this version.
    pub fn check_version(&self, cancel: &CancelHandle) -> Result<(), StartError> {
        if self.version_matches.load(Ordering::Relaxed) {
            return Ok(());
        }
        let Self { program, control, .. } = self;
        await_startup(control, program, cancel)?;
        let (ours, banner) = (protocol::version(), self.banner());
        let problem = match banner.strip_prefix(BANNER_PREFIX.as_bytes()).map(<[u8]>::trim_ascii_end) {
            Some(theirs) if theirs == ours.as_bytes() => {
                self.version_matches.store(true, Ordering::Relaxed);
                return Ok(());
            }
            Some(theirs) => format!("the worker {program} is version {}, but {ours} is needed", Escaped(theirs)),
            None => format!("{program} did not answer as a draftrun worker; version {ours} is needed"),
        };
        Err(Error::Engine(problem).into())
    }

    /// The line stays in the socket, so any number of threads can ask.
    fn banner(&self) -> Vec<u8> {
        let mut banner = [0; 128];
        let len = recv(&self.control, &mut banner, RecvFlags::PEEK | RecvFlags::DONTWAIT).map_or(0, |(len, _)| len);
        banner[..len].to_vec()
    }

    /// Asks for a worker on `socket`, and waits only if hundreds of demands are queued. If the parent is
    /// dead nobody takes the two ends, and the host sees them hang up, just as if it had died a moment later.
    pub fn demand(&self, demand: Demand, socket: BorrowedFd<'_>, lifeline: BorrowedFd<'_>) {
        let fds = [socket, lifeline];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(&fds));
        let byte = [demand as u8];
        let send = || sendmsg(&self.control, &[IoSlice::new(&byte)], &mut rights, SendFlags::NOSIGNAL);
        if let Err(error) = retry_on_intr(send) {
            tracing::debug!(%error, "cannot ask for a worker");
        }
    }

    /// Tells the parent to leave once its last worker has ended.
    pub fn retire(&self) {
        let _ = self.control.shutdown(Shutdown::Write);
    }

    fn await_exit(&self) -> bool {
        let started = Instant::now();
        while started.elapsed() < EXIT_TIMEOUT {
            if poll_briefly(self.control.as_fd(), PollFlags::empty()).contains(PollFlags::HUP) {
                return true;
            }
        }
        false
    }
}

impl Drop for Parent {
    /// Lets the parent reap its workers first: as orphans they would stay zombies under an `init` that does not.
    fn drop(&mut self) {
        self.retire();
        // A program that has not introduced itself has forked nothing either.
        let left = self.banner().starts_with(BANNER_PREFIX.as_bytes()) && self.await_exit();
        if matches!(self.process.try_wait(), Ok(None)) {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
        // Some other program may have passed the pipe on, and then the logger would never end.
        if let Some(logger) = self.logger.take().filter(|_| left && *self.version_matches.get_mut()) {
            let _ = logger.join();
        }
    }
}
