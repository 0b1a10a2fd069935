//! What git would ignore, by the ignore files as the script sees them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use draftrun_policy::Access;
use draftrun_vfs::{Follow, Kind};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::kernel::Kernel;
use crate::kernel::call::At;
use crate::kernel::failure::Result;
use crate::kernel::guard::below;
use crate::kernel::tree::join;

/// Beyond this an ignore file is not one that a person wrote, and compiling it would outlast the run.
const MAX_IGNORE_BYTES: u64 = 256 << 10;

/// The rules of each directory from the workspace's root down, with that directory's path.
pub(super) struct Ignored(Vec<(Vec<u8>, Gitignore)>);

impl Ignored {
    /// The rules that `top` inherits.
    pub fn above(kernel: &mut Kernel, top: &[u8]) -> Result<Self> {
        let mut ignored = Self(Vec::new());
        if kernel.guard.inside(top).is_some() {
            let root = kernel.guard.root().to_vec();
            ignored.push(kernel, &root, b".git/info/exclude")?;
            for slash in memchr::memchr_iter(b'/', top).filter(|slash| *slash >= root.len()) {
                ignored.enter(kernel, &top[..slash])?;
            }
        }
        Ok(ignored)
    }

    pub fn enter(&mut self, kernel: &mut Kernel, directory: &[u8]) -> Result<()> {
        self.push(kernel, directory, b".gitignore")
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// The nearest file that has a say decides.
    pub fn covers(&self, path: &[u8], kind: Kind) -> bool {
        let verdict = |(directory, rules): &(Vec<u8>, Gitignore)| {
            let matched = rules.matched(OsStr::from_bytes(below(path, directory)?), kind == Kind::Directory);
            (!matched.is_none()).then(|| matched.is_ignore())
        };
        path.ends_with(b"/.git") || self.0.iter().rev().find_map(verdict).unwrap_or(false)
    }

    fn push(&mut self, kernel: &mut Kernel, directory: &[u8], file: &[u8]) -> Result<()> {
        let text = match read(kernel, &join(directory, file)) {
            Err(failure) if failure.is_fatal() => return Err(failure),
            text => text.unwrap_or_default(),
        };
        let mut builder = GitignoreBuilder::new(".");
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git too passes over a line that is no pattern.
            let _ = builder.add_line(None, line);
        }
        self.0.push((directory.to_vec(), builder.build().unwrap_or_else(|_| Gitignore::empty())));
        Ok(())
    }
}

/// Like git, this follows no symlink to an ignore file.
fn read(kernel: &mut Kernel, path: &[u8]) -> Result<String> {
    let place = kernel.resolve(&At::cwd(path), Follow::Never, Access::Read)?;
    let node = kernel.overlay.existing(&place)?;
    kernel.authorize(place.path(), Access::Read)?;
    if kernel.overlay.kind(node) != Kind::File || kernel.overlay.size(node) > MAX_IGNORE_BYTES {
        return Ok(String::new());
    }
    Ok(String::from_utf8_lossy(&kernel.read_whole(node)?).into_owned())
}
