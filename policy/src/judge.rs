//! The verdict on a diff.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use bytesize::ByteSize;

use crate::facts::{Facts, Node, PathChange, split_last};
use crate::moves::Moves;
use crate::pattern::components;
use crate::text::{Shown, counted, exact_size, grouped, shown_path};
use crate::{Access, AccessSet, Judgement, Policy, Reason, Verdict, host_run};

/// Reasons with one code are listed this far, and then counted.
const LISTED_PER_CODE: u64 = 100;
/// Rewriting a smaller file to a fraction of its size is an everyday edit.
const SHRINK_FROM_BYTES: u64 = 256;
const EXECUTABLE: u32 = 0o111;
const SET_ID: u32 = 0o6000;

impl Policy {
    /// Decides whether a diff can be committed, needs a review, or is denied.
    pub fn judge(&self, facts: Facts<'_>) -> Judgement {
        let mut reasons = Reasons::default();
        if let Some(failure) = facts.failure {
            reasons.whole(Verdict::Deny, "script_failed", failure);
        }
        let mut seen = HashSet::new();
        for denial in facts.denials.iter().filter(|denial| seen.insert(*denial)) {
            reasons.add(Verdict::Deny, "access_denied", denial.path(), denial);
        }

        let moves = Moves::pair(facts.changes);
        let mut size = Size::default();
        for (index, change) in facts.changes.iter().enumerate() {
            let source = moves.source[index].map(|from| &facts.changes[from]);
            let step = Step { change, source, moved_away: moves.moved_away[index] };
            size.add(&step);
            self.refuse_forbidden(change, &mut reasons);
            step.weigh_loss(moves.parents.contains(change.path), &mut reasons);
            step.weigh_gain(&mut reasons);
        }
        self.weigh_size(&size, facts.count_files, &mut reasons);
        reasons.finish()
    }

    /// A run is stopped long before this. It holds for a diff that came by any other route.
    fn refuse_forbidden(&self, change: &PathChange<'_>, reasons: &mut Reasons) {
        let access = match (change.before, change.after) {
            (None, _) => Access::Create,
            (_, None) => Access::Delete,
            _ => Access::Modify,
        };
        if (self.rights(change.path) & AccessSet::WRITES).is_empty()
            && let Err(denial) = self.check(change.path, access)
        {
            reasons.add(Verdict::Deny, "access_denied", change.path, denial);
        }
        if [change.before, change.after].iter().any(|node| matches!(node, Some(Node::File { content: None, .. }))) {
            reasons.about(
                Verdict::Deny,
                "unreadable",
                change.path,
                "could not be read, so it cannot be changed safely",
            );
        }
    }

    fn weigh_size(&self, size: &Size, count_files: &dyn Fn(u64) -> u64, reasons: &mut Reasons) {
        let most = self.thresholds();
        let paths = format!("the draft changes {}", counted(size.paths, "path"));
        let bytes = format!("the draft changes {}", ByteSize(size.bytes));
        let deletes = format!("the draft deletes {}", counted(size.deletes, "file"));

        if size.paths > most.max_paths {
            reasons.whole(
                Verdict::Deny,
                "too_many_paths",
                format!("{paths}; max_paths is {}", grouped(most.max_paths)),
            );
        } else if size.paths >= most.review_paths.max(1) {
            reasons.whole(Verdict::Review, "many_paths", &paths);
        }
        if size.bytes > most.max_bytes {
            let message = format!("{bytes}; max_bytes is {}", exact_size(most.max_bytes));
            reasons.whole(Verdict::Deny, "too_many_bytes", message);
        } else if size.bytes >= most.review_bytes.max(1) {
            reasons.whole(Verdict::Review, "many_bytes", bytes);
        }
        if size.deletes > most.max_deletes {
            let message = format!("{deletes}; max_deletes is {}", grouped(most.max_deletes));
            reasons.whole(Verdict::Deny, "too_many_deletes", message);
        } else if size.deletes >= most.wipe_min_deletes.max(1) {
            let largest_wiped_folder = size.deletes.saturating_mul(100) / most.wipe_percent.max(1);
            let files = count_files(largest_wiped_folder.saturating_add(1)).max(size.deletes);
            if files <= largest_wiped_folder {
                let message =
                    format!("{deletes} of the folder's {}; wipe_percent is {}", grouped(files), most.wipe_percent);
                reasons.whole(Verdict::Deny, "wipe", message);
            }
        }
        if most.review_any_change && size.paths > 0 {
            reasons.whole(Verdict::Review, "any_change", format!("{paths}, and this policy reviews every change"));
        }
    }
}

/// A change, with what pairing found out about it.
struct Step<'a> {
    change: &'a PathChange<'a>,
    source: Option<&'a PathChange<'a>>,
    moved_away: bool,
}

impl Step<'_> {
    fn keeps_contents(&self) -> bool {
        match (self.change.before, self.change.after) {
            (Some(Node::File { content: old, .. }), Some(Node::File { content: new, .. })) => old == new,
            (Some(Node::Directory { .. }), Some(Node::Directory { .. })) => true,
            (before, after) => before == after,
        }
    }

    /// What was here, unless it stays or lives on elsewhere.
    fn lost(&self) -> Option<Node<'_>> {
        self.change.before.filter(|_| !self.moved_away && !self.keeps_contents())
    }

    /// Whether the old entry is gone rather than edited. Renaming another file over it counts.
    fn is_delete(&self) -> bool {
        self.lost().is_some_and(|old| match self.change.after {
            None => true,
            Some(new) => {
                std::mem::discriminant(&old) != std::mem::discriminant(&new)
                    || self.source.is_some_and(|source| source.after.is_none())
            }
        })
    }

    fn weigh_loss(&self, has_changes_inside: bool, reasons: &mut Reasons) {
        let mut review = |code, what: &str| reasons.about(Verdict::Review, code, self.change.path, what);
        match (self.lost(), self.change.after) {
            // Its entries speak for it.
            (Some(Node::Directory { .. }), _) if has_changes_inside => {}
            (Some(_), None) => review("delete", "is deleted"),
            (Some(_), Some(_)) if self.is_delete() => match self.source {
                Some(source) => review("delete", &format!("is replaced by {}", shown_path(source.path))),
                None => review("delete", "is replaced by another kind of entry"),
            },
            (Some(Node::File { size: old @ 1.., .. }), Some(Node::File { size: new, .. })) => {
                if new == 0 {
                    review("emptied", &format!("is emptied (it held {})", ByteSize(old)));
                } else if old >= SHRINK_FROM_BYTES && new < old.div_ceil(2) {
                    review("shrunk", &format!("shrinks from {} to {}", ByteSize(old), ByteSize(new)));
                }
            }
            _ => {}
        }
        if self.change.splits_hard_link {
            review("hard_link", "is a hard link, and its other names will not change with it");
        }
    }

    fn weigh_gain(&self, reasons: &mut Reasons) {
        let path = self.change.path;
        let Some(new) = self.change.after else {
            if self.moved_away && !self.change.before.is_some_and(Node::is_directory) {
                self.weigh_host_run("is moved away", reasons);
            }
            return;
        };
        let old = self.source.unwrap_or(self.change).before;
        let old_mode = old.filter(|old| old.is_directory() == new.is_directory()).map_or(0, Node::mode);
        let is_new_text = self.source.is_none() && !self.keeps_contents();
        // A new directory inherits its parent's set-group-id bit, which gives no one a right.
        let inherited = if new.is_directory() && !self.keeps_contents() { 0o2000 } else { 0 };
        let carried = if is_new_text { 0 } else { old_mode };
        if new.mode() & SET_ID & !carried & !inherited != 0 {
            reasons.about(Verdict::Deny, "set_id", path, "would have a set-user-id or set-group-id bit");
        }
        match new {
            Node::Directory { .. } => return,
            Node::File { mode, .. } if mode & EXECUTABLE != 0 && old_mode & EXECUTABLE == 0 => {
                reasons.about(Verdict::Review, "executable", path, "becomes executable");
            }
            Node::File { mode, .. } if mode & EXECUTABLE != 0 && is_new_text && host_run::kind_of(path).is_none() => {
                reasons.about(Verdict::Review, "host_runs", path, "is changed, and is an executable");
            }
            Node::Symlink { target } if is_new_text || self.leads_elsewhere(target) => {
                reasons.about(Verdict::Review, "symlink", path, format_args!("is a symlink to {}", Shown(target)));
            }
            Node::Special if is_new_text => reasons.about(Verdict::Review, "special", path, "is a FIFO or a socket"),
            _ => {}
        }
        if !self.keeps_contents() {
            self.weigh_host_run(if self.change.before.is_none() { "is new" } else { "is changed" }, reasons);
        }
    }

    fn weigh_host_run(&self, what: &str, reasons: &mut Reasons) {
        if let Some(kind) = host_run::kind_of(self.change.path) {
            reasons.about(Verdict::Review, "host_runs", self.change.path, format_args!("{what}, and is {kind}"));
        }
    }

    /// A link that climbs means something else once it is in another directory.
    fn leads_elsewhere(&self, target: &[u8]) -> bool {
        self.source.is_some_and(|source| split_last(source.path).0 != split_last(self.change.path).0)
            && components(target).any(|name| name == b"..")
    }
}

#[derive(Default)]
struct Size {
    paths: u64,
    bytes: u64,
    deletes: u64,
}

impl Size {
    fn add(&mut self, step: &Step<'_>) {
        let written = step.change.after.filter(|_| step.source.is_none() && !step.keeps_contents());
        self.paths += u64::from(step.change.after.is_some() || !step.moved_away);
        self.bytes = self.bytes.saturating_add(step.lost().map_or(0, Node::size).max(written.map_or(0, Node::size)));
        self.deletes += u64::from(step.is_delete() && !step.change.before.is_some_and(Node::is_directory));
    }
}

#[derive(Default)]
struct Reasons {
    listed: Vec<Reason>,
    counts: BTreeMap<(&'static str, Verdict), u64>,
}

impl Reasons {
    fn whole(&mut self, verdict: Verdict, code: &str, message: impl AsRef<str>) {
        self.listed.push(Reason::new(verdict, code, None, message));
    }

    fn about(&mut self, verdict: Verdict, code: &'static str, path: &[u8], what: impl Display) {
        self.add(verdict, code, path, format_args!("{} {what}", shown_path(path)));
    }

    fn add(&mut self, verdict: Verdict, code: &'static str, path: &[u8], message: impl Display) {
        let count = self.counts.entry((code, verdict)).or_default();
        *count += 1;
        if *count <= LISTED_PER_CODE {
            self.listed.push(Reason::new(verdict, code, Some(path), message.to_string()));
        }
    }

    fn finish(self) -> Judgement {
        let unlisted = self.counts.into_iter().filter(|(_, count)| *count > LISTED_PER_CODE);
        let unlisted = unlisted.map(|((code, verdict), count)| {
            let message = format!("and {} for the reason `{code}`", counted(count - LISTED_PER_CODE, "more path"));
            Reason::new(verdict, code, None, message)
        });
        self.listed.into_iter().chain(unlisted).collect()
    }
}
