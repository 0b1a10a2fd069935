//! Real processes that share a folder and its store.

use std::process::{Child, Stdio};
use std::time::Instant;

use draftrun::{Draft, State};

use super::Project;

const PROCESSES: usize = 8;
const STALE: i32 = 123;

fn spawn(project: &Project, args: &[&str]) -> Child {
    project.command(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Commits each draft from a process of its own, and returns the exit statuses.
fn race(project: &Project, drafts: &[Draft]) -> Vec<i32> {
    // Holding the folder's lock while they start makes them contend for it.
    let gate = std::fs::File::open(project.path("")).unwrap();
    gate.lock().unwrap();
    let children: Vec<_> = drafts.iter().map(|draft| spawn(project, &["commit", draft.id()])).collect();
    spawn(project, &["list"]).wait().unwrap();
    gate.unlock().unwrap();
    children.into_iter().map(|mut child| child.wait().unwrap().code().unwrap()).collect()
}

#[test]
fn disjoint_drafts_from_eight_processes_all_land() {
    let project = Project::new(&[("shared/input", "!")]);
    let source = |n| format!("for i in range(10): vsh_write(f'shared/{n}-{{i}}', '{n}' + vsh_read('shared/input'))");
    let drafts: Vec<_> = (0..PROCESSES).map(|n| project.draft(&source(n))).collect();
    assert_eq!(race(&project, &drafts), [0; PROCESSES]);
    assert_eq!(project.snapshot().len(), 2 + 10 * PROCESSES);
    for (n, draft) in drafts.iter().enumerate() {
        assert!((0..10).all(|i| project.read(&format!("shared/{n}-{i}")) == Some(format!("{n}!"))));
        assert_eq!(project.reload(draft).state(), State::Committed);
    }
}

#[test]
fn of_two_drafts_that_overlap_exactly_one_lands() {
    let project = Project::new(&[("log0", ""), ("log1", ""), ("log2", ""), ("log3", "")]);
    let source = |n| format!("vsh_write('log{}', '{n}', append=True); vsh_write('own{n}', '')", n / 2);
    let drafts: Vec<_> = (0..PROCESSES).map(|n| project.draft(&source(n))).collect();
    let statuses = race(&project, &drafts);
    assert!(statuses.chunks(2).all(|pair| matches!(pair, [0, STALE] | [STALE, 0])), "{statuses:?}");
    for (n, draft) in drafts.iter().enumerate() {
        let won = statuses[n] == 0;
        assert_eq!(project.read(&format!("log{}", n / 2)) == Some(n.to_string()), won);
        assert_eq!(project.read(&format!("own{n}")).is_some(), won);
        assert_eq!(project.reload(draft).state() == State::Committed, won);
    }
}

#[test]
fn one_draft_commits_once_among_eight_processes() {
    // No staleness stops the second commit of a draft that changes nothing.
    for source in ["vsh_write('log', '+', append=True)", ""] {
        let project = Project::new(&[("log", "")]);
        let statuses = race(&project, &vec![project.draft(source); PROCESSES]);
        assert_eq!(statuses.iter().filter(|status| **status == 0).count(), 1, "{statuses:?}");
        assert_eq!(project.read("log").unwrap(), if source.is_empty() { "" } else { "+" });
    }
}

#[test]
fn a_killed_commit_is_recorded_exactly_if_it_landed() {
    const KILLS: u32 = 20;
    let project = Project::new(&[]);
    let draft = |round| project.draft(&format!("for i in range(30): vsh_write(f'file{{i}}', '{round:02}')"));
    let first = draft(KILLS);
    let start = Instant::now();
    assert!(spawn(&project, &["commit", first.id()]).wait().unwrap().success());
    let whole_commit = start.elapsed();
    for round in 0..KILLS {
        let (draft, old) = (draft(round), project.snapshot());
        let mut child = spawn(&project, &["commit", draft.id()]);
        std::thread::sleep(whole_commit * round / (KILLS - 4));
        child.kill().unwrap();
        child.wait().unwrap();
        let draft = project.reload(&draft);
        if draft.state() == State::Pending {
            assert_eq!(project.snapshot(), old);
        } else {
            assert!(project.snapshot().values().all(|(_, contents)| *contents == format!("{round:02}")));
            project.workspace.undo(&draft).unwrap();
            assert_eq!(project.snapshot(), old);
        }
    }
}
