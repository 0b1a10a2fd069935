//! The stored state agrees with the folder wherever a commit is interrupted.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use draftrun::{Error, Progress, RecoveryOutcome, State};

use super::{Project, changes};

const SOURCE: &str = "vsh_write('a', 'new'); vsh_write('b', 'new'); vsh_write('c', 'new')";

/// Abandons `work` at its `step`th report of progress. Returns false if it finished before that.
fn interrupt(step: usize, work: impl FnOnce(&mut dyn FnMut(Progress))) -> bool {
    let mut seen = 0;
    let mut progress = |_| {
        seen += 1;
        if seen > step {
            resume_unwind(Box::new(()));
        }
    };
    let result = catch_unwind(AssertUnwindSafe(|| work(&mut progress)));
    assert_eq!(result.is_err(), seen > step);
    result.is_err()
}

#[test]
fn an_interrupted_partial_commit_divides_the_draft_only_if_it_landed() {
    for step in 0.. {
        let project = Project::new(&[("a", "old")]);
        let whole = project.draft(SOURCE);
        let part = whole.only(["a", "b"]).unwrap();
        let interrupted = interrupt(step, |progress| {
            project.workspace.commit_with_progress(part.approved().unwrap(), progress).unwrap();
        });
        let left = project.reload(&whole);
        let landed = project.read("a").unwrap() == "new";
        assert_eq!(project.read("b").is_some(), landed);
        assert_eq!(changes(&left).len(), if landed { 1 } else { 3 });
        assert_eq!(project.workspace.load(part.id()).ok().map(|part| part.state()), landed.then_some(State::Committed));
        project.commit(&left).unwrap();
        assert_eq!(project.snapshot().len(), 3);
        if !interrupted {
            assert!(step > 1 && landed);
            break;
        }
    }
}

#[test]
fn an_interrupted_undo_is_recorded_only_if_it_landed() {
    for step in 0.. {
        let project = Project::new(&[("a", "old")]);
        let old = project.snapshot();
        let draft = project.commit(&project.draft(SOURCE)).unwrap();
        let new = project.snapshot();
        let interrupted = interrupt(step, |progress| {
            project.workspace.undo_with_progress(&draft, progress).unwrap();
        });
        let states: Vec<_> = project.reopen().drafts().unwrap().drafts.iter().map(|draft| draft.state).collect();
        if project.snapshot() == old {
            assert_eq!(states, [State::Committed, State::Undone]);
        } else {
            assert_eq!((project.snapshot(), states), (new, vec![State::Committed]));
        }
        if !interrupted {
            assert!(step > 1);
            break;
        }
    }
}

#[test]
fn a_commit_that_landed_unrecorded_is_recorded_by_recovery() {
    let project = Project::new(&[("a", "old")]);
    let draft = project.draft(SOURCE);
    // No file can be renamed over a directory.
    let obstacle = project.store().join(format!("{}.state", draft.id()));
    let obstruct = |_| fs::create_dir_all(&obstacle).unwrap();
    let result = project.workspace.commit_with_progress(draft.approved().unwrap(), obstruct);
    assert!(matches!(result, Err(Error::Commit(_))), "{result:?}");
    fs::remove_dir(obstacle).unwrap();

    let [recovery] = &project.reopen().recover().unwrap()[..] else { panic!("expected one repair") };
    assert_eq!((recovery.outcome, recovery.draft.as_deref()), (RecoveryOutcome::Completed, Some(draft.id())));
    assert!(recovery.to_string().contains(draft.id()));
    assert_eq!(project.reload(&draft).state(), State::Committed);
    assert_eq!((project.snapshot().len(), project.workspace.recover().unwrap()), (3, vec![]));
}
