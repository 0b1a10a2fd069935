//! Journals that are foreign, damaged, newer, or written by an earlier release.

use std::fs;
use std::io;

use super::faulty::Faulty;
use super::simulated::{Quirks, Simulated};
use super::{Landings, commit, commit_on, every_change};

use crate::testing::{Item, Scratch, Tree, diff, file, symlink, tree};
use crate::{Commit, CommitError, CommitLog, FolderLock, RecoveryOutcome, recover};

/// A folder whose commit died just before its commit point, with all changes in place.
fn crashed() -> Scratch {
    let (old, new) = every_change();
    let attempts = (0..).map(|step| {
        let scratch = Scratch::quick(&old);
        commit_on(&Faulty::dying_after(&scratch.folder, step), &(), &old, &new).unwrap_err();
        scratch
    });
    attempts.into_iter().find(|scratch| scratch.at("to-file").is_file()).unwrap()
}

fn assert_is_foreign(scratch: &Scratch) {
    let (before, log) = (scratch.tree(), Landings::default());
    assert_eq!(recover(&scratch.folder, &log).unwrap().unwrap().outcome, RecoveryOutcome::Foreign);
    assert!(matches!(commit(scratch, &Tree::new(), &tree([("more", file(""))])), Err(CommitError::Foreign)));
    assert_eq!((scratch.tree(), log.any()), (before, false));
}

#[test]
fn a_journal_that_came_with_a_copy_is_not_obeyed() {
    let original = crashed();
    let copy = Scratch::quick(&original.tree());
    assert_is_foreign(&copy);
    fs::rename(copy.at(".draftrun-commit/plan"), copy.at(".draftrun-commit/landed")).unwrap();
    assert_is_foreign(&copy);
}

#[test]
fn anything_else_under_the_journals_name_is_left_alone() {
    let outside = crashed();
    let before = outside.tree();
    for (name, item) in [
        (".draftrun-commit", file("a file")),
        (".draftrun-commit", symlink(outside.at(".draftrun-commit").to_str().unwrap())),
        (".draftrun-commit/plan", symlink(outside.at(".draftrun-commit/plan").to_str().unwrap())),
        (".draftrun-commit/plan", Item::Fifo(0o600)),
        (".draftrun-commit/plan", file("")),
        (".draftrun-commit/notes.txt", file("someone's")),
    ] {
        assert_is_foreign(&Scratch::new(&tree([(name, item)])));
    }
    assert_eq!(outside.tree(), before);
}

#[test]
fn a_renamed_folder_is_still_recovered() {
    let (scratch, elsewhere) = (crashed(), Scratch::quick(&Tree::new()));
    fs::rename(scratch.temp.path(), elsewhere.at("moved")).unwrap();
    let recovery = recover(&crate::Folder::open(&elsewhere.at("moved")).unwrap(), &()).unwrap().unwrap();
    fs::rename(elsewhere.at("moved"), scratch.temp.path()).unwrap();
    assert_eq!((recovery.outcome, recovery.tag.as_slice()), (RecoveryOutcome::RolledBack, b"tag".as_slice()));
    assert_eq!(scratch.tree(), every_change().0);
}

#[test]
fn a_damaged_or_newer_journal_is_reported_and_nothing_changes() {
    let scratch = crashed();
    for (name, offset, expected) in [
        ("plan", 48, "it has format 3, and this draftrun reads format 1; upgrade it"),
        ("plan", 100, "its file `plan` is damaged"),
        ("staged", 100, "its file `staged` is damaged"),
    ] {
        let place = scratch.at(format!(".draftrun-commit/{name}"));
        let intact = fs::read(&place).unwrap();
        let mut damaged = intact.clone();
        damaged[offset] ^= 2;
        fs::write(&place, damaged).unwrap();
        let before = scratch.tree();
        assert!(
            matches!(recover(&scratch.folder, &()), Err(CommitError::Journal(message)) if message.starts_with(expected))
        );
        assert_eq!(scratch.tree(), before);
        fs::write(place, intact).unwrap();
    }
}

#[test]
fn a_landing_that_cannot_be_recorded_is_told_again_by_recovery() {
    struct Broken;
    impl CommitLog for Broken {
        fn landed(&self, _tag: &[u8]) -> io::Result<()> {
            Err(io::Error::other("the store is full"))
        }
    }
    let (old, new) = every_change();
    let (scratch, (diff, blobs)) = (Scratch::new(&old), diff(&old, &new));
    let result = FolderLock::acquire(&scratch.folder, &Broken).unwrap().commit(Commit::new(&diff, &blobs).tag("id"));
    assert!(matches!(result, Err(CommitError::Unrecorded(_))));
    assert!(matches!(recover(&scratch.folder, &Broken), Err(CommitError::Unrecorded(_))));

    let log = Landings::default();
    let lock = FolderLock::acquire(&scratch.folder, &log).unwrap();
    assert_eq!(lock.recovery().unwrap().to_string(), "completed an interrupted commit of 22 changes");
    assert_eq!((scratch.tree(), log.0.lock().unwrap().clone()), (new, vec![b"id".to_vec()]));
}

/// A commit that had made all its changes, as format 1 describes it. The simulated disk numbers inodes in the
/// order of their paths, so the stored seal and stamps fit.
fn stored_crash(plan_name: &str) -> Simulated {
    let sample = |name| file(fs::read(format!("{}/samples/format-1/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    let left_behind = [
        (format!(".draftrun-commit/{plan_name}"), sample("plan")),
        (".draftrun-commit/staged".to_owned(), sample("staged")),
        (".draftrun-commit-0123456789abcdef-1-old".to_owned(), file("deleted")),
        ("locked/.draftrun-commit-0123456789abcdef-4-new".to_owned(), file("old")),
    ];
    let mut found = stored_trees().1;
    found.extend(tree(left_behind));
    Simulated::new(&found, Quirks::default())
}

fn stored_trees() -> (Tree, Tree) {
    let locked = ("locked", Item::Directory(0o555));
    let old = tree([locked.clone(), ("locked/edited", file("old")), ("deleted", file("deleted"))]);
    let new = [("created", symlink("nowhere")), ("fresh/pipe", Item::Fifo(0o600)), ("locked/edited", file("new"))];
    (old, tree(new.into_iter().chain([locked])))
}

/// Never regenerate the samples: every release must recover from what any earlier one wrote.
#[test]
fn the_stored_journal_of_format_1_still_recovers() {
    let (old, new) = stored_trees();
    for (name, outcome, expected) in
        [("plan", RecoveryOutcome::RolledBack, old), ("landed", RecoveryOutcome::Completed, new)]
    {
        let disk = stored_crash(name);
        let recovery = crate::commit::recovery::recover(&disk, &()).unwrap().unwrap();
        assert_eq!((recovery.outcome, recovery.tag.as_slice(), disk.tree()), (outcome, b"sample".as_slice(), expected));
    }
}
