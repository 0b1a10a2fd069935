//! Every call that only Linux has.

#[cfg(feature = "interpreter")]
pub(super) mod heap;
#[cfg(feature = "interpreter")]
pub(super) mod lockdown;
#[cfg(feature = "interpreter")]
pub(super) mod memory;
#[cfg(feature = "interpreter")]
pub(super) mod process;
#[cfg(feature = "interpreter")]
pub(super) mod seccomp;
mod usage;

pub(super) use usage::Usage;

/// The running binary, even after an upgrade has replaced its file.
pub(super) const OWN_BINARY: &str = "/proc/self/exe";
