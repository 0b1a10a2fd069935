//! A run's cost does not follow the size of the folder, as the system calls of the real binary show.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::BINARY;

/// How often a process waits, or asks for memory, depends on how its threads are scheduled.
const UNSTEADY: [libc::c_long; 9] = [
    libc::SYS_futex,
    libc::SYS_sched_yield,
    libc::SYS_clock_nanosleep,
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_mprotect,
    libc::SYS_madvise,
];

fn ptrace(request: libc::c_uint, thread: libc::pid_t, address: usize, data: usize) -> libc::c_long {
    // SAFETY: the one request here that writes to our memory is given a buffer and its true size.
    unsafe { libc::ptrace(request as _, thread, address, data) }
}

/// How often the command's main thread makes each system call. That thread opens the folder and makes the diff.
fn trace(command: &mut Command) -> BTreeMap<libc::c_long, u32> {
    let trace_me = || if ptrace(libc::PTRACE_TRACEME, 0, 0, 0) == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(trace_me) };
    #[allow(clippy::zombie_processes, reason = "the loop below reaps it")]
    let child = command.spawn().unwrap().id() as libc::pid_t;
    let mut counts = BTreeMap::new();
    loop {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the answer.
        assert_eq!(unsafe { libc::waitpid(child, &raw mut status, 0) }, child);
        if !libc::WIFSTOPPED(status) {
            assert_eq!(status, 0);
            return counts;
        }
        ptrace(libc::PTRACE_SETOPTIONS, child, 0, libc::PTRACE_O_TRACESYSGOOD as usize);
        let mut info = MaybeUninit::<libc::ptrace_syscall_info>::zeroed();
        ptrace(libc::PTRACE_GET_SYSCALL_INFO, child, size_of_val(&info), info.as_mut_ptr() as usize);
        // SAFETY: the structure is plain integers, so any bytes are valid for it and for each member of its union.
        let (operation, number) = unsafe { (info.assume_init().op, info.assume_init().u.entry.nr as libc::c_long) };
        if operation == libc::PTRACE_SYSCALL_INFO_ENTRY && !UNSTEADY.contains(&number) {
            *counts.entry(number).or_default() += 1;
        }
        let signal = Some(libc::WSTOPSIG(status)).filter(|signal| signal & 0x7f != libc::SIGTRAP);
        ptrace(libc::PTRACE_SYSCALL, child, 0, signal.unwrap_or(0) as usize);
    }
}

fn calls_of_a_no_op(files: usize) -> BTreeMap<libc::c_long, u32> {
    let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for number in 0..files {
        // Links are much quicker to make than files, but one file can have only so many.
        let (path, first) =
            (folder.path().join(number.to_string()), folder.path().join((number / 100 * 100).to_string()));
        if path == first { File::create(path).map(drop) } else { fs::hard_link(first, path) }.unwrap();
    }
    let mut command = Command::new(BINARY);
    command.args(["run", "--json", "--engine", "in-process", "-c", "1 + 1", "-C"]).arg(folder.path());
    trace(command.env("DRAFTRUN_STATE_DIR", state.path()).stdin(Stdio::null()).stdout(Stdio::null()))
}

#[test]
fn a_no_op_makes_the_same_system_calls_on_100_000_files_as_on_20() {
    let few = calls_of_a_no_op(20);
    assert!(few[&libc::SYS_openat] > 0);
    assert_eq!(calls_of_a_no_op(100_000), few);
}
