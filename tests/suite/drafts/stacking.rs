//! Running one script on top of another's draft.

use std::time::Duration;

use draftrun::{Error, State, Verdict};

use super::{Project, changes, run, run_onto, stale_paths};

#[test]
fn a_stack_is_one_draft_with_the_net_changes() {
    let project = Project::new(&[("a.txt", "one")]);
    let first = project.draft("os.rename('a.txt', 'b.txt'); vsh_write('scratch', '+')");
    let second = project.draft_onto(&first, "vsh_write('c.txt', vsh_read('b.txt') + vsh_read('scratch'))");
    let third = project.draft_onto(&second, "os.remove('scratch')");
    assert_eq!(changes(&third), ["delete a.txt", "create b.txt", "create c.txt"]);
    assert_eq!((third.onto(), third.programs().len()), (Some(second.id()), 3));
    project.commit(&third).unwrap();
    assert_eq!(project.read("c.txt").unwrap(), "one+");
    assert_eq!(project.read("b.txt").unwrap(), "one");
}

#[test]
fn a_stack_is_judged_whole_and_inherits_no_approval() {
    let project = Project::new(&[("a.txt", "one")]);
    let first = project.workspace.approve(&project.draft("os.remove('a.txt')"), "tester", Duration::MAX).unwrap();
    let more = project.draft_onto(&first, "vsh_write('b.txt', 'two')");
    assert_eq!((more.verdict(), more.state()), (Verdict::Review, State::Pending));
    assert_eq!(project.draft_onto(&more, "vsh_write('a.txt', 'one')").verdict(), Verdict::Allow);
}

#[test]
fn a_failed_step_leaves_the_earlier_draft_usable_and_cannot_be_built_on() {
    let project = Project::new(&[(".env", "TOKEN=1")]);
    let first = project.draft("vsh_write('a.txt', 'one')");
    for source in ["vsh_write('a.txt', 'half'); 1 / 0", "try: open('.env')\nexcept OSError: pass"] {
        let failed = run_onto(&project.workspace, &first, source).unwrap();
        assert_eq!(failed.verdict(), Verdict::Deny);
        assert!(matches!(run_onto(&project.workspace, &failed, ""), Err(Error::Denied { .. })));
    }
    project.commit(&project.draft_onto(&first, "vsh_write('b.txt', vsh_read('a.txt'))")).unwrap();
    assert_eq!(project.read("b.txt").unwrap(), "one");
}

#[test]
fn a_stack_depends_on_what_every_step_read() {
    let project = Project::new(&[("first", "1"), ("second", "2")]);
    let first = project.draft("vsh_write('out', vsh_read('first'))");
    let second = project.draft_onto(&first, "vsh_write('out', vsh_read('second'), append=True)");
    project.write("first", "3");
    project.write("second", "4");
    assert_eq!(stale_paths(project.commit(&second)), ["first", "second"]);
    assert_eq!(stale_paths(run_onto(&project.workspace, &first, "")), ["first"]);
}

#[test]
fn only_an_open_draft_of_the_same_folder_can_be_stacked_onto() {
    let project = Project::new(&[]);
    let unsaved = run(&project.workspace, "vsh_write('a.txt', 'one')");
    assert!(run_onto(&project.workspace, &unsaved, "").is_ok());
    assert!(!project.state_dir().exists());
    assert!(matches!(run_onto(&Project::new(&[]).workspace, &unsaved, ""), Err(Error::Config(_))));
    project.workspace.reject(&unsaved).unwrap();
    assert!(matches!(run_onto(&project.workspace, &unsaved, ""), Err(Error::WrongState { .. })));
}
