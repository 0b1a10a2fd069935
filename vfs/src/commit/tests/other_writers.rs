//! Editors take no lock. What they save during a commit, or after a crash, is never lost.

use std::fs;
use std::io::Write;
use std::sync::Mutex;

use rustix::io::Errno;

use super::faulty::Faulty;
use super::{Landings, commit, commit_on};
use crate::testing::{Item, Scratch, Tree, chmod, diff, file, path, tree};
use crate::{Commit, CommitError, FolderLock, RecoveryOutcome, recover};

fn trees() -> (Tree, Tree) {
    let old =
        tree([("edited", file("old")), ("deleted", file("deleted")), ("gone/inner", file("inner")), ("z", file("1"))]);
    let new = tree([
        ("edited", file("new")),
        ("created", file("created")),
        ("fresh/a", file("a")),
        ("fresh/b", file("b")),
        ("z", file("2")),
    ]);
    (old, new)
}

const TARGETS: [&str; 7] = ["edited", "deleted", "created", "gone/inner", "gone/added", "fresh/a", "fresh/added"];

/// Saves three bytes, as many as `edited` has, in place or by a rename. Fails if the directory is not there.
fn save(scratch: &Scratch, target: &str, in_place: bool) -> bool {
    let place = if in_place { scratch.at(target) } else { scratch.at("saving") };
    let saved = fs::write(&place, "own").is_ok() && fs::rename(&place, scratch.at(target)).is_ok();
    if saved {
        chmod(&scratch.at(target), 0o644)
    } else {
        drop(fs::remove_file(place))
    }
    saved
}

/// `tree`, but for what `save` did.
fn with_edit(tree: &Tree, target: &str) -> Tree {
    let items = tree.iter().map(|(path, item)| (path.as_bytes(), item.clone()));
    crate::testing::tree(items.chain([(target.as_bytes(), file("own"))]))
}

#[test]
fn recovery_never_overwrites_what_was_saved_after_the_crash() {
    let (old, new) = trees();
    for (target, in_place) in TARGETS.into_iter().flat_map(|target| [(target, true), (target, false)]) {
        for step in 0.. {
            let (scratch, log) = (Scratch::quick(&old), Landings::default());
            if commit_on(&Faulty::dying_after(&scratch.folder, step), &log, &old, &new).is_ok() {
                break;
            }
            if !save(&scratch, target, in_place) {
                continue;
            }
            let recovery = recover(&scratch.folder, &log).unwrap();
            let mut found = scratch.tree();
            for aside in recovery.iter().flat_map(|recovery| &recovery.set_aside) {
                assert_eq!(found.remove(aside).as_ref(), old.get(&path(target)), "{target}, step {step}");
            }
            assert_eq!(found, with_edit(if log.any() { &new } else { &old }, target), "{target}, step {step}");
        }
    }
}

/// A folder whose commit died with every change in place, just before its commit point.
fn crashed(old: &Tree, new: &Tree) -> Scratch {
    let scratch = Scratch::quick(old);
    let is_last_in_place = || fs::read(scratch.at("z")).unwrap() == b"2";
    let dying = Faulty::new(&scratch.folder, |_| if is_last_in_place() { Err(Errno::IO.into()) } else { Ok(()) });
    commit_on(&dying, &(), old, new).unwrap_err();
    drop(dying);
    scratch
}

#[test]
fn what_is_saved_at_any_moment_of_a_recovery_survives_it() {
    let (old, new) = trees();
    for (target, in_place) in TARGETS.into_iter().flat_map(|target| [(target, true), (target, false)]) {
        for step in 0.. {
            let (scratch, saved) = (crashed(&old, &new), Mutex::new(false));
            let racing = Faulty::new(&scratch.folder, |now| {
                *saved.lock().unwrap() |= now == step && save(&scratch, target, in_place);
                Ok(())
            });
            crate::commit::recovery::recover(&racing, &()).unwrap();
            if *saved.lock().unwrap() {
                assert_eq!(scratch.tree().get(&path(target)), Some(&file("own")), "{target}, step {step}");
            }
            if !racing.reached(step) {
                break;
            }
        }
    }
}

#[test]
fn once_the_side_names_are_tidied_away_recovery_keeps_the_only_version() {
    let old = tree([("edited", file("old")), ("moves", file("a")), ("tree/moves", file("b")), ("z", file("1"))]);
    let kept = [("edited", file("new")), ("moved", file("a")), ("fresh/moved", file("b")), ("z", file("2"))];
    let scratch = crashed(&old, &tree(kept.clone().into_iter().chain([("fresh/created", file("c"))])));
    for entry in fs::read_dir(scratch.at("")).unwrap().map(Result::unwrap) {
        if entry.file_name().as_encoded_bytes().starts_with(b".draftrun-commit-") {
            fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path())).unwrap();
        }
    }
    let recovery = recover(&scratch.folder, &()).unwrap().unwrap();
    assert_eq!(recovery.kept, ["edited", "fresh", "fresh/moved", "moved", "z"].map(path));
    assert_eq!(scratch.tree(), tree(kept));
}

#[test]
fn recovery_names_what_it_kept_and_where_the_old_version_is() {
    let (old, new) = trees();
    let scratch = crashed(&old, &new);
    fs::write(scratch.at("edited"), "own").unwrap();
    scratch.add(&tree([("gone/added", file("own"))]));

    let recovery = recover(&scratch.folder, &()).unwrap().unwrap();
    assert_eq!((recovery.outcome, &recovery.kept), (RecoveryOutcome::RolledBack, &vec![path("edited")]));
    let [aside] = recovery.set_aside.as_slice() else { panic!("{recovery}") };
    assert!(aside.as_bytes().starts_with(b"edited.before-"));
    let mut expected = with_edit(&with_edit(&old, "edited"), "gone/added");
    expected.insert(aside.clone(), file("old"));
    assert_eq!(scratch.tree(), expected);
    assert_eq!(
        recovery.to_string(),
        format!(
            "rolled back an interrupted commit of 9 changes; kept later edits to edited; saved earlier versions as {aside}"
        )
    );
}

#[test]
fn what_is_saved_at_any_moment_of_a_commit_survives_it() {
    let (old, new) = trees();
    for (target, in_place) in TARGETS.into_iter().zip([true, false].into_iter().cycle()).chain([("edited", false)]) {
        for step in 0.. {
            let (scratch, saved) = (Scratch::quick(&old), Mutex::new(false));
            let racing = Faulty::new(&scratch.folder, |now| {
                *saved.lock().unwrap() |= now == step && save(&scratch, target, in_place);
                Ok(())
            });
            let outcome = match commit_on(&racing, &(), &old, &new) {
                Ok(()) => &new,
                Err(CommitError::Stale(_)) => &old,
                Err(error) => panic!("{target}, step {step}: {error}"),
            };
            let expected = if *saved.lock().unwrap() { with_edit(outcome, target) } else { outcome.clone() };
            assert_eq!(scratch.tree(), expected, "{target}, step {step}");
            if !racing.reached(step) {
                break;
            }
        }
    }
}

#[test]
fn a_parent_swapped_for_a_symlink_at_any_moment_leads_to_no_write_outside() {
    let old = tree([("parent/edited", file("old")), ("parent/deleted", file("x")), ("parent/chmod", file("y"))]);
    let new = tree([
        ("parent/edited", file("new")),
        ("parent/created/inner", file("inner")),
        ("parent/chmod", Item::File(0o755, b"y".into())),
    ]);
    for step in 0.. {
        // The files outside look exactly like those that the diff expects.
        let (scratch, outside) = (Scratch::quick(&old), Scratch::quick(&old));
        let swapping = Faulty::new(&scratch.folder, |now| {
            if now == step {
                fs::rename(scratch.at("parent"), scratch.at("elsewhere"))?;
                std::os::unix::fs::symlink(outside.at("parent"), scratch.at("parent"))?;
            }
            Ok(())
        });
        let result = commit_on(&swapping, &(), &old, &new);
        assert!(step > 0 || matches!(&result, Err(CommitError::Stale(paths)) if paths.contains(&path("parent"))));
        recover(&scratch.folder, &()).unwrap();
        assert_eq!(outside.tree(), old, "step {step}");
        if !swapping.reached(step) {
            break;
        }
    }
}

#[test]
fn a_file_made_in_a_deleted_directory_through_an_open_handle_is_set_aside() {
    let old = tree([("gone/inner", file("inner"))]);
    let scratch = Scratch::new(&old);
    struct WritesLate(fs::File);
    impl crate::CommitLog for WritesLate {
        fn landed(&self, _tag: &[u8]) -> std::io::Result<()> {
            let flags = rustix::fs::OFlags::CREATE | rustix::fs::OFlags::WRONLY;
            fs::File::from(rustix::fs::openat(&self.0, "late", flags, 0o600.into())?).write_all(b"own")
        }
    }
    commit_on(&scratch.folder, &WritesLate(fs::File::open(scratch.at("gone")).unwrap()), &old, &Tree::new()).unwrap();
    let found: Vec<_> = scratch.tree().into_iter().collect();
    assert!(found[0].0.as_bytes().starts_with(b"gone.before-"));
    assert_eq!(found[1..], [(found[0].0.child(b"late"), Item::File(0o600, b"own".into()))]);
}

#[test]
fn of_racing_commits_the_disjoint_all_land_and_of_the_overlapping_one() {
    let old = tree([("shared", file("old"))]);
    let scratch = Scratch::new(&old);
    let race = |number: usize| {
        commit(&scratch, &Tree::new(), &tree([(format!("own-{number}"), file("x"))])).unwrap();
        let (diff, blobs) = diff(&old, &tree([("shared", file(number.to_string()))]));
        match FolderLock::acquire(&scratch.folder, &()).unwrap().commit(Commit::new(&diff, &blobs)) {
            Err(CommitError::Stale(_)) => None,
            result => result.map(|()| Some(number)).unwrap(),
        }
    };
    let winners: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|number| scope.spawn(move || race(number))).collect();
        threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(winners.len(), 1);
    let own = (0..8).map(|number| (format!("own-{number}"), file("x")));
    assert_eq!(scratch.tree(), tree(own.chain([("shared".to_owned(), file(winners[0].to_string()))])));
}
