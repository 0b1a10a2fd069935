//! The system calls that a check may not make.
//!
//! Compilers and test runners need most of the kernel, so this is a list of refusals. It is assembled
//! here because `seccompiler` can neither pass a call to a listener nor refuse a range of numbers.

use std::ffi::{c_int, c_long};
use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::*;

/// `AUDIT_ARCH_*`: a process that switches to another instruction set has other call numbers.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else {
    None
};

/// Calls from here on are newer than Linux 6.2, so programs do without them. It covers the x32 numbers too.
const FIRST_UNKNOWN: u32 = 451;

const NEW_NAMESPACES: c_int =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

const fn errno(code: c_int) -> u32 {
    SECCOMP_RET_ERRNO | code as u32
}

fn answers() -> Vec<(u32, &'static [c_long])> {
    vec![
        // Every family, since a Unix socket can reach a desktop bus or a container daemon.
        (errno(EACCES), &[SYS_socket]),
        // `io_uring` opens sockets unseen, and a filter cannot read the flags of `clone3`. Programs fall back.
        (errno(ENOSYS), &[SYS_io_uring_setup, SYS_clone3]),
        // Ways to other processes and to shared state that are not files.
        (errno(EPERM), &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd]),
        (errno(EPERM), &[SYS_keyctl, SYS_add_key, SYS_request_key, SYS_mq_open, SYS_mq_unlink, SYS_syslog]),
        (errno(EPERM), &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl]),
        (errno(EPERM), &[SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl]),
        // Large parts of the kernel that no test runner needs.
        (errno(EPERM), &[SYS_unshare, SYS_setns, SYS_bpf, SYS_perf_event_open, SYS_userfaultfd]),
        // Landlock does not cover a file's attributes. Modes and times go to the broker; the rest never change.
        (SECCOMP_RET_USER_NOTIF, &[SYS_fchmod, SYS_fchmodat, SYS_utimensat]),
        (errno(ENOTSUP), &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr]),
        (errno(ENOTSUP), &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]),
        (errno(0), &[SYS_fchown, SYS_fchownat]),
        #[cfg(target_arch = "x86_64")]
        (SECCOMP_RET_USER_NOTIF, &[SYS_chmod]),
        #[cfg(target_arch = "x86_64")]
        (errno(0), &[SYS_chown, SYS_lchown]),
        #[cfg(target_arch = "x86_64")]
        (errno(ENOSYS), &[SYS_utime, SYS_utimes, SYS_futimesat]),
        // These succeed and do nothing, so that one signal to the group ends everything the check started.
        (errno(0), &[SYS_setsid, SYS_setpgid]),
    ]
}

pub(super) struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn new() -> io::Result<Self> {
        let architecture = ARCHITECTURE.ok_or_else(|| io::Error::other("checks need x86-64 or AArch64"))?;
        let mut program = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, architecture, 1, 0),
            answer(SECCOMP_RET_KILL_PROCESS),
            load(offset_of!(seccomp_data, nr)),
            jump(BPF_JGE, FIRST_UNKNOWN, 0, 1),
            answer(errno(ENOSYS)),
        ];
        for (action, calls) in answers() {
            program.extend(calls.iter().flat_map(|call| [jump(BPF_JEQ, *call as u32, 0, 1), answer(action)]));
        }
        // Each is refused if the argument has one of the bits.
        let by_argument = [
            (SYS_clone, 0, NEW_NAMESPACES),
            // Another process's limits.
            (SYS_prlimit64, 0, !0),
            // A pair of datagram sockets can send to any named socket. `SOCK_RAW` has this bit too.
            (SYS_socketpair, 1, SOCK_DGRAM),
        ];
        for (call, argument, bits) in by_argument {
            program.extend([
                jump(BPF_JEQ, call as u32, 0, 4),
                load(offset_of!(seccomp_data, args) + 8 * argument),
                jump(BPF_JSET, bits as u32, 0, 1),
                answer(errno(EPERM)),
                answer(SECCOMP_RET_ALLOW),
            ]);
        }
        program.push(answer(SECCOMP_RET_ALLOW));
        Ok(Self(program))
    }

    /// Binds the calling thread and all that it starts, and returns the listener. It does not allocate.
    pub fn install(&self) -> io::Result<OwnedFd> {
        let program = sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` describes our instructions, which the kernel only reads.
        match unsafe { syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &raw const program) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the call returned a new descriptor, which nothing else owns.
            fd => Ok(unsafe { OwnedFd::from_raw_fd(fd as c_int) }),
        }
    }
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn jump(test: u32, k: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: skip_if_true, jf: skip_if_false, k }
}

fn answer(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}
