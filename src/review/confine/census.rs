//! Counts a check's processes and memory.
//!
//! The kernel's own limits are for one process or one user, and root is exempt from some. A control
//! group would do better, but few hosts may make one.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};
use std::{fs, io};

use draftrun_policy::{Check, Limit};
use rustix::process::Pid;

const INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Census {
    group: Pid,
    processes: u64,
    memory: u64,
    last: Instant,
}

impl Census {
    pub fn new(group: Pid, check: &Check) -> Self {
        Self { group, processes: check.processes, memory: check.memory, last: Instant::now() }
    }

    pub fn enforce(&mut self) -> ControlFlow<String> {
        if self.last.elapsed() < INTERVAL {
            return ControlFlow::Continue(());
        }
        let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
        let ids = names.filter_map(|name| name.to_str()?.parse().ok());
        let (mut processes, mut memory) = (0, 0);
        for id in ids.filter(|&id| is_member(id, self.group)) {
            processes += 1;
            memory += private_bytes(id);
            if processes > self.processes {
                return ControlFlow::Break(format!("it started more than {} processes", self.processes));
            } else if memory > self.memory {
                return ControlFlow::Break(format!(
                    "it used more than {} of memory",
                    Limit::Memory.format(self.memory)
                ));
            }
        }
        self.last = Instant::now();
        ControlFlow::Continue(())
    }
}

/// Through `libc`, because kernel threads are in group 0, which a `Pid` cannot hold.
fn is_member(id: i32, group: Pid) -> bool {
    // SAFETY: the call takes no pointer.
    unsafe { libc::getpgid(id) == group.as_raw_nonzero().get() }
}

/// Resident memory that no file backs.
fn private_bytes(id: i32) -> u64 {
    let status = fs::read(format!("/proc/{id}/status")).unwrap_or_default();
    let kibibytes = |line: &str| {
        let amount = line.strip_prefix("RssAnon:").or_else(|| line.strip_prefix("RssShmem:"))?;
        amount.split_whitespace().next()?.parse::<u64>().ok()
    };
    String::from_utf8_lossy(&status).lines().filter_map(kibibytes).sum::<u64>() << 10
}

/// The threads that exist now, of every user.
pub(super) fn tasks_on_system() -> io::Result<u64> {
    let load = fs::read_to_string("/proc/loadavg").map_err(|error| io::Error::other(format!("/proc: {error}")))?;
    let total = load.split_once('/').and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    total.ok_or_else(|| io::Error::other("/proc/loadavg has no task count"))
}
