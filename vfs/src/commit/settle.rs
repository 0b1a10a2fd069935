//! Takes a commit back or finishes it. Each part looks at what is there, so it can be repeated after a crash.
//!
//! Nothing here writes contents, and nothing is removed that the plan does not name.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::io::Errno;

use super::check::{has_contents, is_directory, parent_of};
use super::disk::SET_ID;
use super::error::{ABSENT, CommitError, During, is_any, unless};
use super::journal::Journal;
use super::plan::{AFTER, BEFORE, Member, ModeChange, OWNER_ACCESS, Side, Stamp, Step, Work};
use super::{CommitLog, parallel};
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
            let stamps = self.without_last_copies(stamps)?;
            for step in self.steps.iter().rev() {
                self.take_back(step, &stamps, &mut spared).during("restore", &step.top().path)?;
            }
            let changes = self.plan.diff.changes().iter();
            let directories = changes.filter(|change| is_directory(&change.before) || is_directory(&change.after));
            self.flush(directories.map(|change| change.path.clone()))?;
            // Until now a staged entry under its side name was the proof that its step is not in force.
            Journal(self.disk).drop_stamps()?;
        }
        self.discard(AFTER, self.steps.iter().map(|step| (step, &step.new)), &mut spared)?;
        self.close(Towards::Old)?;
        Journal(self.disk).remove(self.plan.root_mode)?;
        Ok(spared)
    }

    /// Does what is left after the commit point.
    pub(super) fn finish(&self, log: &dyn CommitLog) -> Result<Spared, CommitError> {
        let recorded = log.landed(&self.plan.tag);
        let mut spared = Spared::default();
        self.open_directories(Towards::New)?;
        let exchanged = self.steps.iter().filter(|step| step.top().after.is_some()).map(|step| (step, &step.new));
        self.discard(BEFORE, exchanged.chain(self.steps.iter().map(|step| (step, &step.old))), &mut spared)?;
        self.close(Towards::New)?;
        recorded.map_err(CommitError::Unrecorded)?;
        Journal(self.disk).remove(self.plan.root_mode)?;
        Ok(spared)
    }

    /// Disowns each moved entry whose original has been removed, as by someone who tidied the side names away.
    fn without_last_copies(&self, stamps: &[Stamp]) -> Result<Vec<Stamp>, CommitError> {
        let renames = self.plan.diff.renames();
        let mut missing: HashMap<_, _> = renames.iter().map(|rename| (&rename.from.path, &rename.to.path)).collect();
        for step in &self.steps {
            for top in [&step.top().path, &step.old, &step.new] {
                for Member { change, entry, at, .. } in step.members(BEFORE, top) {
                    if missing.contains_key(&change.path) && self.is_there(&at, entry.kind())? {
                        missing.remove(&change.path);
                    }
                }
            }
        }
        let last_copies: HashSet<_> = missing.into_values().collect();
        let changes = self.plan.diff.changes().iter().zip(stamps);
        Ok(changes
            .map(|(change, stamp)| if last_copies.contains(&change.path) { stamp.disowned() } else { *stamp })
            .collect())
    }

    /// What lies in a directory that cannot be entered is taken to be there.
    fn is_there(&self, path: &RelPath, kind: Kind) -> Result<bool, CommitError> {
        match self.disk.metadata(path) {
            Err(error) if is_any(&error, &[Errno::ACCESS]) => Ok(true),
            found => Ok(found.during("examine", path)?.is_some_and(|found| found.kind == kind)),
        }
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
        let has_displaced = self.disk.metadata(displaced)?.is_some();

        if is_in_force && let Some(found) = self.disk.metadata(path)? {
            if step.top().before.is_some() && !has_displaced {
                // Someone has removed the side name, so this is the only version left.
                spared.kept.push(path.clone());
            } else if self.withdraw(step, stamps, was_exchanged)? {
                if was_exchanged {
                    return Ok(());
                }
            } else if found.kind == Kind::Directory && Some(found.inode) == staged {
                self.prune(step, stamps, spared)?;
            } else {
                spared.kept.push(path.clone());
            }
        }
        if has_displaced { self.put_back(step, displaced, spared) } else { Ok(()) }
    }

    /// Returns what the step put in place to its side name, unless someone has touched it.
    fn withdraw(&self, step: &Step<'_>, stamps: &[Stamp], by_exchange: bool) -> io::Result<bool> {
        let path = &step.top().path;
        let shift = |from, to| if by_exchange { self.disk.exchange(from, to) } else { self.disk.rename(from, to) };
        if !self.is_pristine(step, stamps, path)? {
            return Ok(false);
        }
        shift(path, &step.new)?;
        // An editor may have saved since that look. Only now is the entry out of its reach.
        if self.is_pristine(step, stamps, &step.new)? { Ok(true) } else { shift(&step.new, path).map(|()| false) }
    }

    /// Whether all the new entries of a step, now at `top`, are as they were staged.
    fn is_pristine(&self, step: &Step<'_>, stamps: &[Stamp], top: &RelPath) -> io::Result<bool> {
        for member in step.members(AFTER, top) {
            if self.is_as_staged(&member, stamps)? != Some(true) {
                return Ok(false);
            }
        }
        Ok(step.find_changed_directory(self.disk, AFTER, top)?.is_none())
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

    /// Removes one side of each step from under the given side name.
    fn discard<'s>(
        &self,
        side: Side,
        tops: impl Iterator<Item = (&'s Step<'s>, &'s RelPath)>,
        spared: &mut Spared,
    ) -> Result<(), CommitError> {
        const ACTION: &str = "clean up after";
        let tolerated = [ABSENT, UNREMOVABLE].concat();
        let remove = |Member { change, entry, at, .. }: &Member<'_>| {
            unless(&tolerated, self.disk.remove(at, entry.kind())).during(ACTION, &change.path)
        };
        let (mut present, mut directories, mut leaves) = (Vec::new(), Vec::new(), Vec::new());
        for (step, top) in tops {
            if side(step.top()).is_some() && self.disk.metadata(top).during(ACTION, &step.top().path)?.is_some() {
                present.push((step, top));
                for member in step.members(side, top) {
                    if member.entry.kind() == Kind::Directory { directories.push(member) } else { leaves.push(member) }
                }
            }
        }
        for Member { change, entry, at, .. } in &directories {
            if entry.mode() & OWNER_ACCESS != OWNER_ACCESS {
                unless(&tolerated, self.disk.set_mode(at, OWNER_ACCESS)).during(ACTION, &change.path)?;
            }
        }
        // Removing a file can wait a millisecond or more, for a server or for the device to discard its blocks.
        let is_all_gone = AtomicBool::new(true);
        let note = |is_gone| _ = is_all_gone.fetch_and(is_gone, Ordering::Relaxed);
        parallel::try_for_each(&leaves, |leaf| remove(leaf).map(note))?;
        directories.iter().rev().try_for_each(|directory| remove(directory).map(note))?;
        if !is_all_gone.into_inner() {
            for (step, top) in present {
                self.set_aside(step, top, spared).during(ACTION, &step.top().path)?;
            }
        }
        Ok(())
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
