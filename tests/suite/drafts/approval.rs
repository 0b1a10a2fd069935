//! Verdicts, approval and rejection.

use std::time::{Duration, SystemTime};

use draftrun::{Approval, Decision, Error, State, Verdict};

use super::{Project, refusal, run};

const DELETE: &str = "os.remove('a.txt')";

fn project() -> Project {
    Project::new(&[("a.txt", "one")])
}

#[test]
fn an_approval_records_who_and_when_for_a_later_process() {
    let project = project();
    let draft = project.draft(DELETE);
    assert!(matches!(draft.approved(), Err(Error::NeedsApproval { expired: false, .. })));
    assert!(matches!(project.workspace.approve(&draft, " ", Duration::MAX), Err(Error::Config(_))));
    let before = SystemTime::now();
    project.workspace.approve(&draft, "tester", Approval::DEFAULT_VALIDITY).unwrap();

    let draft = project.reload(&draft);
    let approval = draft.approval().unwrap();
    assert_eq!((draft.state(), draft.verdict(), approval.by()), (State::Approved, Verdict::Review, "tester"));
    assert!(approval.at() >= before && approval.expires() == approval.at() + Approval::DEFAULT_VALIDITY);
    project.workspace.commit(draft.approved().unwrap()).unwrap();
    assert_eq!(project.read("a.txt"), None);
    assert_eq!(project.reload(&draft).approval(), Some(approval));
}

#[test]
fn an_approval_given_in_passing_is_recorded_by_the_commit() {
    let project = project();
    let Decision::Review(pending) = run(&project.workspace, DELETE).decide() else { panic!("a deletion needs review") };
    let draft = project.workspace.commit(pending.approve("tester").unwrap()).unwrap();
    assert_eq!(project.reload(&draft).to_json()["approval"]["by"], "tester");
}

#[test]
fn an_expired_approval_commits_nothing_and_can_be_renewed() {
    let project = project();
    let draft = project.draft(DELETE);
    project.workspace.approve(&draft, "tester", Duration::ZERO).unwrap();
    assert_eq!(project.workspace.drafts().unwrap().drafts[0].state, State::Pending);
    assert!(matches!(project.reload(&draft).approved(), Err(Error::NeedsApproval { expired: true, .. })));
    project.workspace.approve(&draft, "tester", Duration::MAX).unwrap();
    project.workspace.commit(project.reload(&draft).approved().unwrap()).unwrap();
}

#[test]
fn an_approval_that_expires_before_the_commit_is_refused_there() {
    let project = project();
    let draft = project.draft(DELETE);
    // On a busy machine a short approval can be over before it is used.
    let (expires, approved) = (0..)
        .find_map(|attempt| {
            let draft = project.workspace.approve(&draft, "tester", Duration::from_millis(100 << attempt)).unwrap();
            Some((draft.approval()?.expires(), draft.approved().ok()?))
        })
        .unwrap();
    std::thread::sleep(expires.duration_since(SystemTime::now()).unwrap_or_default());
    assert!(matches!(project.workspace.commit(approved), Err(Error::NeedsApproval { expired: true, .. })));
    assert_eq!(project.read("a.txt").unwrap(), "one");
}

#[test]
fn an_approval_binds_the_program_the_reads_and_the_diff() {
    let project = Project::new(&[("a.txt", "one"), ("input", "1")]);
    let source = "vsh_read('input'); os.remove('a.txt')";
    let reviewed = project.draft(source);
    project.workspace.approve(&reviewed, "tester", Duration::MAX).unwrap();
    let other_program = project.draft(&format!("{source} # and more"));
    project.write("input", "2");
    let other_reads = project.draft(source);
    project.write("input", "1");
    project.write("a.txt", "two");
    let other_diff = project.draft(source);
    for other in [other_program, other_reads, other_diff] {
        let state = |id| project.store().join(format!("{id}.state"));
        std::fs::copy(state(reviewed.id()), state(other.id())).unwrap();
        assert!(matches!(project.reload(&other).decide(), Decision::Review(_)));
    }
}

#[test]
fn a_denied_draft_cannot_be_approved() {
    let project = project();
    let draft = project.saved(run(&project.workspace, "os.remove('a.txt'); 1 / 0"));
    let Decision::Deny(denied) = draft.decide() else { panic!("a failed run is denied") };
    assert!(denied.to_string().contains("the script raised ZeroDivisionError"), "{denied}");
    assert!(matches!(project.workspace.approve(&draft, "tester", Duration::MAX), Err(Error::Denied { .. })));
}

#[test]
fn a_rejection_is_final_even_for_one_who_holds_an_approval() {
    let project = project();
    let draft = project.draft(DELETE);
    let approved = project.workspace.approve(&draft, "tester", Duration::MAX).unwrap().approved().unwrap();
    assert!(matches!(project.reopen().reject(&draft).unwrap().decide(), Decision::Deny(_)));
    assert_eq!(
        refusal(project.workspace.commit(approved)),
        format!("cannot commit draft {}: it is rejected", draft.id())
    );
    assert!(matches!(project.workspace.approve(&draft, "tester", Duration::MAX), Err(Error::WrongState { .. })));
    assert_eq!(project.read("a.txt").unwrap(), "one");
}

#[test]
fn a_draft_commits_once_even_if_the_folder_is_put_back() {
    let project = project();
    let draft = run(&project.workspace, DELETE);
    project.commit(&draft).unwrap();
    project.write("a.txt", "one");
    assert!(matches!(project.commit(&draft), Err(Error::WrongState { state: State::Committed, .. })));
    assert!(matches!(project.workspace.reject(&draft), Err(Error::WrongState { .. })));
    assert_eq!(project.read("a.txt").unwrap(), "one");
}
