//! The rights that the parent gives up once it has booted, for itself and every worker.

use std::io;

use landlock::{ABI, Access, AccessFs, AccessNet, LandlockStatus, Ruleset, RulesetAttr, RulesetStatus, Scope};
use rustix::process::{self, DumpableBehavior, Resource, Rlimit};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use crate::engine::worker::Safeguard;

/// The newest Landlock whose rights are named. An older kernel enforces those that it knows.
const LANDLOCK: ABI = ABI::V6;

/// Applies to the calling thread and what it forks or starts later.
pub(in crate::engine::worker) fn apply() -> Vec<Safeguard> {
    vec![
        Safeguard::new(
            "no_new_privs",
            thread::set_no_new_privs(true).map_err(Into::into),
            "no privilege can be gained",
        ),
        Safeguard::new("capabilities", drop_capabilities(), "none, even under root"),
        Safeguard::new("core_dumps", forbid_core_dumps(), "off"),
        match forbid_files() {
            Ok(effect) => Safeguard::new("landlock", Ok(()), &effect),
            Err(error) => Safeguard::new("landlock", Err(error), ""),
        },
    ]
}

/// Among them is the right to raise a hard limit, such as the memory cap.
fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySet::empty();
    Ok(thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

fn forbid_core_dumps() -> io::Result<()> {
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // The limit does not apply where dumps are piped to a program.
    Ok(process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// A ruleset that names every right and grants none.
fn forbid_files() -> io::Result<String> {
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(LANDLOCK))
        .and_then(|ruleset| ruleset.handle_access(AccessNet::from_all(LANDLOCK)))
        .and_then(|ruleset| ruleset.scope(Scope::from_all(LANDLOCK)))
        .and_then(|ruleset| ruleset.create()?.restrict_self())
        .map_err(io::Error::other)?;
    let abi = match status.landlock {
        LandlockStatus::Available { effective_abi, .. } => effective_abi,
        LandlockStatus::NotEnabled => return Err(io::Error::other("not enabled: add it to the kernel's `lsm=` list")),
        LandlockStatus::NotImplemented => {
            return Err(io::Error::other("not available: it needs Linux 5.13, and a container that allows it"));
        }
    };
    if std::fs::File::open("/").is_ok() {
        return Err(io::Error::other("applied, yet files can still be opened"));
    }
    Ok(match status.ruleset {
        RulesetStatus::FullyEnforced => format!("no file access, TCP or signals to outside (ABI {abi})"),
        _ => format!("no file access (ABI {abi}); seccomp alone covers the rights of later ABIs"),
    })
}
