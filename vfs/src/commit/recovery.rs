//! Settles the commit that a journal describes, and says what was done.

use std::fmt;

use super::CommitLog;
use super::disk::Disk;
use super::error::{CommitError, FOREIGN, list};
use super::journal::{Journal, Trace};
use super::plan::Work;
use super::settle::Spared;
use crate::RelPath;

/// What became of an interrupted commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecoveryOutcome {
    /// It had not reached its commit point, and the folder is as it was before.
    RolledBack,
    /// It had passed its commit point, and the folder has all of its changes.
    Completed,
    /// The journal came with a copy of the folder or is another user's. Nothing was touched, and commits are refused.
    Foreign,
}

/// What recovery found and did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    /// What became of the commit.
    pub outcome: RecoveryOutcome,
    /// The commit's tag; empty for a foreign journal.
    pub tag: Vec<u8>,
    /// How many changes the commit had.
    pub changes: u64,
    /// Paths that someone has changed since the interruption, and that were left as they made them.
    pub kept: Vec<RelPath>,
    /// Where old entries were put whose own names are taken.
    pub set_aside: Vec<RelPath>,
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes = format!("{} change{}", self.changes, if self.changes == 1 { "" } else { "s" });
        match self.outcome {
            RecoveryOutcome::Foreign => f.write_str(FOREIGN)?,

            RecoveryOutcome::RolledBack => write!(f, "rolled back an interrupted commit of {changes}")?,
            RecoveryOutcome::Completed => write!(f, "completed an interrupted commit of {changes}")?,
        }
        if !self.kept.is_empty() {
            write!(f, "; kept later edits to {}", list(&self.kept))?;
        }
        if !self.set_aside.is_empty() {
            write!(f, "; saved earlier versions as {}", list(&self.set_aside))?;
        }
        Ok(())
    }
}

/// The caller holds the lock.
pub(super) fn recover(disk: &dyn Disk, log: &dyn CommitLog) -> Result<Option<Recovery>, CommitError> {
    let Some(trace) = Journal(disk).read()? else { return Ok(None) };
    settle(disk, log, &trace).map_err(CommitError::interrupted)
}

fn settle(disk: &dyn Disk, log: &dyn CommitLog, trace: &Trace) -> Result<Option<Recovery>, CommitError> {
    use RecoveryOutcome::{Completed, Foreign, RolledBack};
    let journal = Journal(disk);
    if !matches!(trace, Trace::Foreign) {
        // A killed process may have left the journal's last change unflushed, and all that follows relies on it.
        journal.flush()?;
    }
    let (outcome, plan, spared) = match trace {
        Trace::Foreign => (Foreign, None, Spared::default()),
        Trace::Idle => return journal.remove(None).map(|()| None),
        Trace::Staging(plan) => (RolledBack, Some(plan), Work::new(disk, plan).roll_back(None)?),
        Trace::Swapping(plan, stamps) => (RolledBack, Some(plan), Work::new(disk, plan).roll_back(Some(stamps))?),
        Trace::Landed(plan) => (Completed, Some(plan), Work::new(disk, plan).finish(log)?),
    };
    let Spared { mut kept, mut set_aside } = spared;
    kept.sort_unstable();
    kept.dedup();
    set_aside.sort_unstable();
    let (tag, changes) = plan.map(|plan| (plan.tag.clone(), plan.diff.changes().len() as u64)).unwrap_or_default();
    Ok(Some(Recovery { outcome, tag, changes, kept, set_aside }))
}
