//! `vsh_mkdir`.

use draftrun_policy::{Access, Limit};
use draftrun_vfs::{Follow, Kind, NAME_MAX, PATH_MAX};
use rustix::io::Errno;

use crate::kernel::Kernel;
use crate::kernel::call::At;
use crate::kernel::failure::{Failure, Result};
use crate::kernel::tree::join;

impl Kernel {
    pub(super) fn make_directory(&mut self, at: &At, parents: bool, exist_ok: bool) -> Result<()> {
        match self.mkdir(at, 0o777) {
            Err(failure) if parents && failure.is(Errno::NOENT) && !at.path.is_empty() => {
                self.make_with_parents(&at.path)
            }
            Err(failure) if exist_ok && failure.is(Errno::EXIST) => {
                let place = self.resolve(at, Follow::Always, Access::Metadata)?;
                let is_directory = place.node().is_some_and(|node| self.overlay.kind(node) == Kind::Directory);
                if is_directory { Ok(()) } else { Err(failure) }
            }
            result => result.map(drop),
        }
    }

    fn make_with_parents(&mut self, path: &[u8]) -> Result<()> {
        let missing = self.missing_directories(path)?;
        self.budget.charge(Limit::DirectoryEntries, missing.len() as u64)?;
        for path in &missing {
            self.admit_new(path).map_err(Failure::beneath(path))?;
        }
        for path in &missing {
            let place = self.overlay.resolve(self.cwd, path, Follow::Never, &mut |_| self.budget.step())?;
            if place.node().is_none() {
                self.overlay.create(&place, Kind::Directory, 0o777 & !self.umask)?;
            }
        }
        Ok(())
    }

    /// The absolute paths that must be made for `path` to be a directory, parents first.
    fn missing_directories(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut reached = if path.starts_with(b"/") { Vec::new() } else { self.getcwd()? };
        let mut missing = Vec::new();
        // How many of the last names in `reached` do not exist yet.
        let mut depth = 0;
        for name in path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b".")) {
            if depth > 0 && name == b".." {
                reached.truncate(memchr::memrchr(b'/', &reached).unwrap_or(0));
                depth -= 1;
                continue;
            }
            reached = join(&reached, name);
            if name.len() > NAME_MAX || reached.len() >= PATH_MAX {
                return Err(Errno::NAMETOOLONG.into());
            }
            if depth == 0 {
                let at = At::cwd(reached.as_slice());
                let place = self.resolve(&at, Follow::Never, Access::Create)?;
                if place.node().is_some() {
                    let followed = self.resolve(&at, Follow::Always, Access::Create)?;
                    if self.overlay.kind(self.overlay.existing(&followed)?) != Kind::Directory {
                        return Err(Errno::NOTDIR.into());
                    }
                    reached = followed.path().to_vec();
                    continue;
                }
                self.overlay.check_creatable(&place, Kind::Directory)?;
                reached = place.path().to_vec();
            }
            depth += 1;
            missing.push(reached.clone());
        }
        Ok(missing)
    }
}
