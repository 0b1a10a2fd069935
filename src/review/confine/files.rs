//! The Landlock rules of a check.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};

use super::Bounds;

/// The first that covers `truncate`.
const REQUIRED: ABI = ABI::V3;
/// The newest whose rights are named. It adds TCP, device controls, and signals to other processes.
const WANTED: ABI = ABI::V6;

/// Landlock itself keeps a confined process from the memory, environment and files of others in `/proc`.
const SYSTEM: [&str; 13] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];

/// How the readable names in `/etc` start. The rest of it holds keys and passwords, which root could read.
const SETTINGS: [&str; 20] = [
    "alternatives",
    "debian_version",
    "fonts",
    "group",
    "hosts",
    "java",
    "ld-musl",
    "ld.so",
    "locale",
    "localtime",
    "lsb-release",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "perl",
    "protocols",
    "python",
    "services",
    "timezone",
];

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

fn empty_ruleset() -> io::Result<RulesetCreated> {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let required = required.handle_access(AccessFs::from_all(REQUIRED)).map_err(|_| {
        io::Error::other("Landlock is missing or too old: it needs Linux 6.2, and a container that allows it")
    })?;
    required
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(WANTED))
        .and_then(|ruleset| ruleset.handle_access(AccessNet::from_all(WANTED)))
        .and_then(|ruleset| ruleset.scope(Scope::from_all(WANTED)))
        .and_then(Ruleset::create)
        .map_err(io::Error::other)
}

/// Answers at once, so that nothing is copied or run for a check that will be blocked.
pub(in crate::review) fn ensure_available() -> io::Result<()> {
    empty_ruleset().map(drop)
}

pub(super) fn ruleset(bounds: &Bounds<'_>) -> io::Result<OwnedFd> {
    let mut ruleset = empty_ruleset()?;
    let mut grant = |path: &Path, rights: BitFlags<AccessFs>| {
        // What does not exist needs no rule.
        let Ok(fd) = PathFd::new(path) else { return Ok(()) };
        let rights = if path.is_dir() { rights } else { rights & AccessFs::from_file(WANTED) };
        (&mut ruleset).add_rule(PathBeneath::new(fd, rights)).map(drop).map_err(io::Error::other)
    };
    grant(bounds.scratch, AccessFs::from_all(WANTED) & !(AccessFs::MakeBlock | AccessFs::MakeChar))?;
    for device in DEVICES {
        grant(device.as_ref(), AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev)?;
    }
    let is_setting = |entry: &fs::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| SETTINGS.iter().any(|start| name.starts_with(start)))
    };
    let settings = entries("/etc".as_ref()).filter(is_setting).map(|entry| entry.path());
    let readable = SYSTEM.iter().map(PathBuf::from).chain(settings).chain(bounds.readable.iter().cloned());
    for path in around_holes(readable, bounds.holes) {
        grant(&path, AccessFs::from_read(WANTED))?;
    }
    Option::from(ruleset).ok_or_else(|| io::Error::other("Landlock made no ruleset"))
}

/// A rule covers all beneath it, so a directory that holds a hole, as `/usr` holds a project in
/// `/usr/src/app`, is replaced by its other entries.
fn around_holes(paths: impl Iterator<Item = PathBuf>, holes: &[&Path]) -> Vec<PathBuf> {
    let mut waiting: Vec<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
    let mut clear = Vec::new();
    while let Some(path) = waiting.pop() {
        if !holes.iter().any(|hole| hole.starts_with(&path)) {
            clear.push(path);
        } else if !holes.contains(&path.as_path()) {
            let is_no_link = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| !kind.is_symlink());
            waiting.extend(entries(&path).filter(is_no_link).map(|entry| entry.path()));
        }
    }
    clear
}

fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}
