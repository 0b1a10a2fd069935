//! Puts staged entries under their real names, keeping what they displace.

use std::io;

use rustix::io::Errno;

use super::check::{has_contents, is_directory, matches, parent_of};
use super::error::{ABSENT, CommitError, During, is_any, unless};
use super::plan::{BEFORE, Member, Step, Work};
use crate::{Entry, Kind, Metadata, RelPath, Timestamp};

/// The coarsest clock that a file system stamps files with, FAT's.
const CLOCK_TICK_SECONDS: i64 = 2;

impl Work<'_> {
    /// Applies one step, and returns the side name of what it displaced.
    pub(super) fn swap<'s>(&self, step: &'s Step<'_>) -> Result<Option<&'s RelPath>, CommitError> {
        let change = step.top();
        let path = &change.path;
        let swap = || {
            if change.before.is_some()
                && change.after.is_some()
                && unless(&[Errno::INVAL], self.disk.exchange(&step.new, path))?
            {
                return Ok(Some(&step.new));
            }
            if change.before.is_some() {
                match self.disk.rename(path, &step.old) {
                    Err(error) if is_any(&error, &[Errno::XDEV]) && is_directory(&change.before) => {
                        self.move_piecemeal(step)?
                    }
                    moved => moved?,
                }
            }
            if change.after.is_some() {
                self.disk.rename(&step.new, path)?;
            }
            io::Result::Ok(change.before.as_ref().map(|_| &step.old))
        };
        match swap() {
            Err(error) if is_any(&error, ABSENT) || is_any(&error, &[Errno::EXIST, Errno::NOTEMPTY]) => {
                Err(CommitError::Stale(vec![path.clone()]))
            }
            swapped => swapped.during(if change.after.is_some() { "write" } else { "remove" }, path),
        }
    }

    /// Overlayfs, and so a container, cannot rename a directory of a lower layer. Its files move into a replica.
    fn move_piecemeal(&self, step: &Step<'_>) -> io::Result<()> {
        let (directories, leaves): (Vec<_>, Vec<_>) =
            step.members(BEFORE, &step.old).partition(|member| member.entry.kind() == Kind::Directory);
        let flush_replica = || directories.iter().try_for_each(|directory| self.disk.flush(&directory.at));
        for Member { change, at, .. } in &directories {
            let mode = self.disk.metadata(&change.path)?.ok_or(Errno::NOENT)?.mode;
            self.disk.create(at, &Entry::Directory { mode }, Some(&change.path))?;
        }
        flush_replica()?;
        self.disk.flush(&parent_of(&step.old))?;
        for Member { change, at, .. } in &leaves {
            self.disk.rename(&change.path, at)?;
        }
        flush_replica()?;
        directories.iter().rev().try_for_each(|directory| self.disk.remove(&directory.change.path, Kind::Directory))
    }

    /// Checks that what a step displaced to `side` is what was `found` at `examined`.
    ///
    /// Editors take no lock, so one may have saved in between. Only now is the entry out of their reach.
    pub(super) fn check_displaced(
        &self,
        step: &Step<'_>,
        side: &RelPath,
        found: &[Option<Metadata>],
        examined: Timestamp,
    ) -> Result<(), CommitError> {
        let identity = |found: &Metadata| (found.inode, found.kind, found.mode, found.size, found.modified);
        for Member { index, change, entry, at } in step.members(BEFORE, side) {
            let is_intact = match self.find(&at)? {
                None => Ok(false),
                Some(now) if now.kind == Kind::Directory => has_contents(self.disk, &at, &now, entry),
                Some(now) => {
                    // A write within the same tick as the one before it leaves the time as it was.
                    let is_settled = now.modified.seconds < examined.seconds - CLOCK_TICK_SECONDS;
                    let is_untouched = is_settled && found[index].as_ref().map(identity) == Some(identity(&now));
                    if is_untouched { Ok(true) } else { matches(self.disk, &at, &now, entry) }
                }
            };
            if !is_intact.during("examine", &change.path)? {
                return Err(CommitError::Stale(vec![change.path.clone()]));
            }
        }
        let changed = step.find_changed_directory(self.disk, BEFORE, side).during("examine", &step.top().path)?;
        changed.map_or(Ok(()), |path| Err(CommitError::Stale(vec![path])))
    }
}
