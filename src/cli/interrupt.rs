//! Turns Ctrl-C into a cancellation, so that a run keeps its output and a commit reaches its end.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};
use std::{mem, ptr};

use draftrun::CancelHandle;

use super::{Failure, Kind};

const SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

static CANCEL: OnceLock<CancelHandle> = OnceLock::new();
static RECEIVED: AtomicU8 = AtomicU8::new(0);

/// While this lives, a first signal only cancels, and a second of the same kind ends the process.
pub(super) struct Interrupts {
    previous: [libc::sigaction; SIGNALS.len()],
}

impl Interrupts {
    pub(super) fn catch() -> Self {
        CANCEL.get_or_init(CancelHandle::new);
        Self { previous: SIGNALS.map(catch) }
    }

    pub(super) fn cancel_handle(&self) -> CancelHandle {
        CANCEL.get_or_init(CancelHandle::new).clone()
    }

    /// Stops catching signals, and fails if one has come.
    pub(super) fn finish(self) -> Result<(), Failure> {
        drop(self);
        match RECEIVED.load(Ordering::Relaxed) {
            0 => Ok(()),
            signal => Err(Failure::new(Kind::Interrupted(signal), "interrupted; the folder is unchanged")),
        }
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        for (signal, action) in SIGNALS.into_iter().zip(&self.previous) {
            // SAFETY: the kernel gave us `action` for this signal.
            unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
        }
    }
}

/// Returns the action that was in force.
fn catch(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeroes is a valid `sigaction`, both pointers outlive the calls, and the handler only uses atomics.
    unsafe {
        let (mut previous, mut action): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as libc::sighandler_t;
        action.sa_flags = libc::SA_RESTART | libc::SA_RESETHAND;
        libc::sigaction(signal, ptr::null(), &mut previous);
        // `nohup` and background jobs start with signals ignored, and mean it.
        if previous.sa_sigaction != libc::SIG_IGN {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
        previous
    }
}

extern "C" fn on_signal(signal: c_int) {
    RECEIVED.store(signal as u8, Ordering::Relaxed);
    if let Some(cancel) = CANCEL.get() {
        cancel.cancel();
    }
}
