//! Takes a commit back or finishes it. Each part looks at what is there, so it can be repeated after a crash.
//!
//! Nothing here writes contents, and nothing is removed that the plan does not name.

use std::io;

use rustix::io::Errno;

use super::CommitLog;
use super::check::{has_contents, is_directory, parent_of};
use super::disk::SET_ID;
use super::error::{ABSENT, CommitError, During, is_any, unless};
use super::journal::Journal;
use super::plan::{AFTER, BEFORE, Member, ModeChange, OWNER_ACCESS, Side, Stamp, Step, Work};
use crate::{Kind, NAME_MAX, RelPath};

/// Trying again would not help: the entry is not the planned one, holds more, or is not ours to remove.
const UNREMOVABLE: &[Errno] = &[Errno::NOTEMPTY, Errno::EXIST, Errno::ISDIR, Errno::PERM, Errno::ACCESS, Errno::BUSY];

/// What settling had to leave as others made it.
#[derive(Default)]
pub(super) struct Spared {
    pub kept: Vec<RelPath>,
    pub set_aside: Vec<RelPath>,
}

#[derive(Clone, Copy, PartialEq)]
enum Towards {
    Old,
    New,
}

impl Work<'_> {
    /// Restores the old tree. `stamps` is present if real names may have changed.
    pub(super) fn roll_back(&self, stamps: Option<&[Stamp]>) -> Result<Spared, CommitError> {
        let mut spared = Spared::default();
        self.open_directories(Towards::Old)?;
        if let Some(stamps) = stamps {
            for step in self.steps.iter().rev() {
                self.take_back(step, stamps, &mut spared).during("restore", &step.top().path)?;
            }
            let changes = self.plan.diff.changes().iter();
            let directories = changes.filter(|change| is_directory(&change.before) || is_directory(&change.after));
            self.flush(directories.map(|change| change.path.clone()))?;
            // Until now a staged entry under its side name was the proof that its step is not in force.
            Journal(self.disk).drop_stamps()?;
        }
        for step in &self.steps {
            self.discard(step, AFTER, &step.new, &mut spared).during("clean up after", &step.top().path)?;
        }
        self.close(Towards::Old)?;
        Journal(self.disk).remove(self.plan.root_mode)?;
        Ok(spared)
    }

    /// Does what is left after the commit point.
    pub(super) fn finish(&self, log: &dyn CommitLog) -> Result<Spared, CommitError> {
        let recorded = log.landed(&self.plan.tag);
        let mut spared = Spared::default();
        self.open_directories(Towards::New)?;
        for step in &self.steps {
            let sides = [step.top().after.as_ref().map(|_| &step.new), Some(&step.old)];
            for side in sides.into_iter().flatten() {
                self.discard(step, BEFORE, side, &mut spared).during("clean up after", &step.top().path)?;
            }
        }
        self.close(Towards::New)?;
        recorded.map_err(CommitError::Unrecorded)?;
        Journal(self.disk).remove(self.plan.root_mode)?;
        Ok(spared)
    }

    fn take_back(&self, step: &Step<'_>, stamps: &[Stamp], spared: &mut Spared) -> io::Result<()> {
        let path = &step.top().path;
        let parent = parent_of(path);
        if self.disk.metadata(&parent)?.is_none_or(|found| found.kind != Kind::Directory) {
            spared.kept.push(parent);
            return Ok(());
        }
        let staged = step.top().after.as_ref().map(|_| stamps[step.indices.start].inode);
        let under_side_name = self.disk.metadata(&step.new)?.map(|found| found.inode);
        let is_in_force = staged.is_some() && under_side_name != staged;
        let was_exchanged = is_in_force && under_side_name.is_some();
        let displaced = if was_exchanged { &step.new } else { &step.old };

        if is_in_force && let Some(found) = self.disk.metadata(path)? {
            if self.is_pristine(step, stamps)? {
                if was_exchanged {
                    return self.disk.exchange(&step.new, path);
                }
                self.disk.rename(path, &step.new)?;
            } else if found.kind == Kind::Directory && Some(found.inode) == staged {
                self.prune(step, stamps, spared)?;
            } else {
                spared.kept.push(path.clone());
            }
        }
        if self.disk.metadata(displaced)?.is_some() { self.put_back(step, displaced, spared) } else { Ok(()) }
    }

    /// Whether all that the step put in place is as it was staged.
    fn is_pristine(&self, step: &Step<'_>, stamps: &[Stamp]) -> io::Result<bool> {
        for member in step.members(AFTER, &step.top().path) {
            if self.is_as_staged(&member, stamps)? != Some(true) {
                return Ok(false);
            }
        }
        Ok(step.find_changed_directory(self.disk, AFTER, &step.top().path)?.is_none())
    }

    /// `None` if the entry is gone.
    fn is_as_staged(&self, member: &Member<'_>, stamps: &[Stamp]) -> io::Result<Option<bool>> {
        let Some(found) = self.disk.metadata(&member.at)? else { return Ok(None) };
        let stamp = stamps[member.index];
        if (found.inode, found.mode) != (stamp.inode, stamp.mode) {
            return Ok(Some(false));
        }
        match has_contents(self.disk, &member.at, &found, member.entry) {
            // The script made it unreadable.
            Err(error) if is_any(&error, &[Errno::ACCESS]) => Ok(Some(found.modified == stamp.modified)),
            same => same.map(Some),
        }
    }

    /// Removes from a new directory whatever nobody has touched.
    fn prune(&self, step: &Step<'_>, stamps: &[Stamp], spared: &mut Spared) -> io::Result<()> {
        for member in step.members(AFTER, &step.top().path).rev() {
            let Some(is_as_staged) = self.is_as_staged(&member, stamps)? else { continue };
            if !(is_as_staged && unless(UNREMOVABLE, self.disk.remove(&member.at, member.entry.kind()))?) {
                spared.kept.push(member.at);
            }
        }
        Ok(())
    }

    /// Returns displaced entries to their names, into directories that exist again, and over nothing.
    fn put_back(&self, step: &Step<'_>, displaced: &RelPath, spared: &mut Spared) -> io::Result<()> {
        let path = &step.top().path;
        if unless(&[Errno::EXIST], self.disk.rename(displaced, path))? {
            return Ok(());
        }
        let taken = [ABSENT, &[Errno::EXIST, Errno::ACCESS]].concat();
        for Member { change, entry, at, .. } in step.members(BEFORE, displaced) {
            if !unless(&taken, self.disk.rename(&at, &change.path))?
                && self.disk.metadata(&at)?.is_some()
                && self
                    .disk
                    .metadata(&change.path)?
                    .is_some_and(|found| (found.kind, entry.kind()) != (Kind::Directory, Kind::Directory))
            {
                spared.kept.push(change.path.clone());
            }
        }
        for directory in step.members(BEFORE, displaced).rev().filter(|member| member.entry.kind() == Kind::Directory) {
            unless(&[ABSENT, UNREMOVABLE].concat(), self.disk.remove(&directory.at, Kind::Directory))?;
        }
        self.set_aside(step, displaced, spared)
    }

    /// Removes one side of a step from under the side name `top`.
    fn discard(&self, step: &Step<'_>, side: Side, top: &RelPath, spared: &mut Spared) -> io::Result<()> {
        if side(step.top()).is_none() || self.disk.metadata(top)?.is_none() {
            return Ok(());
        }
        let tolerated = [ABSENT, UNREMOVABLE].concat();
        for Member { entry, at, .. } in step.members(side, top) {
            if entry.kind() == Kind::Directory && entry.mode() & OWNER_ACCESS != OWNER_ACCESS {
                unless(&tolerated, self.disk.set_mode(&at, OWNER_ACCESS))?;
            }
        }
        let mut is_gone = false;
        for Member { entry, at, .. } in step.members(side, top).rev() {
            is_gone = unless(&tolerated, self.disk.remove(&at, entry.kind()))?;
        }
        if is_gone { Ok(()) } else { self.set_aside(step, top, spared) }
    }

    /// Gives what remains under a side name an ordinary name, so that its owner sees it.
    fn set_aside(&self, step: &Step<'_>, remains: &RelPath, spared: &mut Spared) -> io::Result<()> {
        let Some((parent, name)) = step.top().path.split_last() else { return Ok(()) };
        let suffix = format!(".before-{:08x}-{}", self.plan.nonce as u32, step.indices.start);
        let room = NAME_MAX - suffix.len();
        let kept = str::from_utf8(name).map_or(name.len().min(room), |name| name.floor_char_boundary(room));
        let visible = parent.child(&[&name[..kept], suffix.as_bytes()].concat());
        if unless(ABSENT, self.disk.rename(remains, &visible))? {
            spared.set_aside.push(visible);
        }
        Ok(())
    }

    /// A crash may have lost the opening of a read-only directory, or come after its closing.
    fn open_directories(&self, towards: Towards) -> Result<(), CommitError> {
        let directories = self.plan.modes.iter().filter(|mode| mode.kind == Kind::Directory);
        directories.into_iter().try_for_each(|mode| self.move_mode(mode, towards, mode.working()).map(drop))
    }

    /// Makes the removals durable, and sets the final modes from the leaves up, as each may shut out what is beneath.
    fn close(&self, towards: Towards) -> Result<(), CommitError> {
        self.flush(std::iter::empty())?;
        for mode in self.plan.modes.iter().rev() {
            let last = if towards == Towards::New { Some(mode.after) } else { mode.before };
            if last.map_or(Ok(false), |last| self.move_mode(mode, towards, last))? && !self.flushes_at_once {
                self.disk.flush(&mode.path).during("flush", &mode.path)?;
            }
        }
        if self.flushes_at_once && !self.plan.modes.is_empty() { self.flush(std::iter::empty()) } else { Ok(()) }
    }

    /// Sets a mode, unless the entry has one that someone else gave it. Returns whether it has the mode now.
    fn move_mode(&self, mode: &ModeChange, towards: Towards, wanted: u32) -> Result<bool, CommitError> {
        let Some(found) = self.find(&mode.path)?.filter(|found| found.kind == mode.kind) else { return Ok(false) };
        let ours = [mode.before, Some(mode.working()), (towards == Towards::New).then_some(mode.after)];
        if !ours.into_iter().flatten().any(|ours| (ours ^ found.mode) & !SET_ID == 0) {
            return Ok(false);
        }
        if found.mode != wanted & !(SET_ID & !found.mode) {
            self.disk.set_mode(&mode.path, wanted).during("set the mode of", &mode.path)?;
        }
        Ok(true)
    }
}
