//! Tells the policy what it needs to know of a diff and its folder.

use draftrun_policy::{Access, Facts, Node, PathChange, Policy, Reason};
use draftrun_vfs::{Base, BlobId, Diff, Entry, Kind, RelPath};

use crate::Status;
use crate::kernel::report::Report;

/// The policy's reasons, the strictest first.
pub(super) fn judge(
    policy: &Policy,
    base: &dyn Base,
    report: &Report,
    diff: &Diff,
    split_links: &[RelPath],
) -> Vec<Reason> {
    let changes: Vec<_> = diff
        .changes()
        .iter()
        .map(|change| PathChange {
            path: change.path.as_bytes(),
            before: change.before.as_ref().map(node),
            after: change.after.as_ref().map(node),
            splits_hard_link: split_links.binary_search(&change.path).is_ok(),
        })
        .collect();
    let failure = failure(report);
    let count_files = &|enough| count_files(policy, base, enough);
    policy
        .judge(Facts { changes: &changes, denials: &report.denials, failure: failure.as_deref(), count_files })
        .reasons
}

/// How the script failed, if it did.
pub(super) fn failure(report: &Report) -> Option<String> {
    Some(match (report.status, &report.error, &report.limit) {
        (Status::Ok, ..) => return None,
        (Status::Limit, _, Some(limit)) => limit.to_string(),
        (Status::Raised, Some(error), _) => format!("the script raised {:.200}", error.class),
        (Status::Crashed, ..) => "the run crashed".to_owned(),
        _ => format!("the script exited with status {}", report.exit_code),
    })
}

fn node(entry: &Entry) -> Node<'_> {
    match entry {
        &Entry::File { mode, size, blob } => {
            Node::File { mode, size, content: (blob != BlobId::UNREAD).then_some(*blob.as_bytes()) }
        }
        &Entry::Directory { mode } => Node::Directory { mode },
        Entry::Symlink { target } => Node::Symlink { target },
        Entry::Special { .. } => Node::Special,
    }
}

/// The files that a script could delete, up to `enough`. What cannot be listed is left out, which errs on
/// the strict side.
fn count_files(policy: &Policy, base: &dyn Base, enough: u64) -> u64 {
    let mut count = 0;
    let mut directories = vec![RelPath::root()];
    while let Some(directory) = directories.pop() {
        for (name, kind) in base.list(&directory, u64::MAX).unwrap_or_default() {
            let is_git = name.eq_ignore_ascii_case(b".git");
            let Ok(path) = RelPath::new(name).map(|name| directory.join(&name)) else { continue };
            let rights = policy.rights(path.as_bytes());
            let can_delete = rights.contains(Access::Delete);
            if kind != Kind::Directory {
                count += u64::from(can_delete);
            } else if can_delete || !(is_git || rights.is_empty()) {
                directories.push(path);
            }
            if count >= enough {
                return count;
            }
        }
    }
    count
}
