//! Confines a check's command: Landlock for files, seccomp for the network, and limits.

mod attributes;
mod census;
mod files;
mod seccomp;

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use draftrun_policy::Check;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use self::attributes::Broker;
use self::census::Census;
pub(super) use self::files::ensure_available;
use super::process::Running;

/// The kernel counts threads against its process limit.
const THREADS_PER_PROCESS: u64 = 16;

/// What a command may reach.
pub(super) struct Bounds<'a> {
    /// The only place that it can change. Absolute, and free of symlinks.
    pub scratch: &'a Path,
    /// What it may read and run, beyond the system.
    pub readable: &'a [PathBuf],
    /// Left out of any readable directory that holds them.
    pub holes: &'a [&'a Path],
    pub check: &'a Check,
}

pub(super) enum StartError {
    /// The confinement could not be applied, so the program never ran.
    Unconfined(io::Error),
    Program(io::Error),
}

/// The part of the confinement that needs the host's attention while the command runs.
pub(super) struct Guard {
    broker: Broker,
    census: Census,
}

impl Guard {
    pub fn tick(&mut self) -> ControlFlow<String> {
        self.broker.serve();
        self.census.enforce()
    }

    pub fn wakes_on(&self) -> BorrowedFd<'_> {
        self.broker.as_fd()
    }
}

/// Starts `command` confined, or not at all.
pub(super) fn start(mut command: Command, bounds: &Bounds<'_>) -> Result<(Running, Guard), StartError> {
    let (ours, theirs) = UnixDatagram::pair().map_err(StartError::Unconfined)?;
    let lockdown = Lockdown::prepare(bounds, theirs).map_err(StartError::Unconfined)?;
    // SAFETY: `apply` only makes system calls on data prepared beforehand; it neither allocates nor locks.
    unsafe { command.pre_exec(move || lockdown.apply()) };
    // Sending the listener is the last step, so its arrival tells a failed lockdown from a failed `exec`.
    match (Running::start_merged(command), receive(&ours)) {
        (Ok(running), Ok(listener)) => {
            let census = Census::new(running.group(), bounds.check);
            Ok((running, Guard { broker: Broker::new(listener, bounds.scratch), census }))
        }
        (Err(error), Ok(_)) => Err(StartError::Program(error)),
        (Err(error), Err(_)) | (_, Err(error)) => Err(StartError::Unconfined(error)),
    }
}

struct Lockdown {
    ruleset: OwnedFd,
    filter: seccomp::Filter,
    limits: [(Resource, u64); 4],
    to_host: UnixDatagram,
}

impl Lockdown {
    fn prepare(bounds: &Bounds<'_>, to_host: UnixDatagram) -> io::Result<Self> {
        let Check { memory, processes, copy_bytes, .. } = *bounds.check;
        // The census enforces the check's own limits. These hold between two of its counts.
        let tasks = census::tasks_on_system()?.saturating_add(processes.saturating_mul(THREADS_PER_PROCESS));
        let limits = [
            (Resource::Core, 0),
            // Twice over, since this one also counts thread stacks and other memory that is never touched.
            (Resource::Data, memory.saturating_mul(2).max(1 << 30)),
            (Resource::Nproc, tasks),
            (Resource::Fsize, copy_bytes.max(4 << 30)),
        ];
        Ok(Self { ruleset: files::ruleset(bounds)?, filter: seccomp::Filter::new()?, limits, to_host })
    }

    /// Runs in the child, between `fork` and `exec`.
    fn apply(&self) -> io::Result<()> {
        for (resource, wanted) in self.limits {
            let limit = Some(wanted.min(getrlimit(resource).current.unwrap_or(u64::MAX)));
            setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
        }
        // With this set, not even root gets its capabilities back from `exec`.
        thread::set_no_new_privs(true)?;
        let none = CapabilitySet::empty();
        thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        // SAFETY: neither call takes a pointer, and no descriptor is closed before `exec`.
        let failed = unsafe {
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) != 0
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
        send(&self.to_host, self.filter.install()?.as_fd())
    }
}

fn send(socket: &UnixDatagram, fd: BorrowedFd<'_>) -> io::Result<()> {
    let (fds, mut space) = ([fd], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&fds));
    net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, net::SendFlags::empty())?;
    Ok(())
}

fn receive(socket: &UnixDatagram) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = net::RecvFlags::DONTWAIT | net::RecvFlags::CMSG_CLOEXEC;
    net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
    let fd = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    });
    fd.ok_or_else(|| io::Error::other("the seccomp listener did not arrive"))
}
