//! A draft goes stale on true overlap only.

use std::fs::{self, File};
use std::time::SystemTime;

use draftrun::State;

use super::{Project, stale_paths};

const SOURCE: &str = "
vsh_read('read.txt'); os.listdir('listed'); os.path.exists('absent.txt')
vsh_write('replaced.txt', 'new'); vsh_write('out/created.txt', 'new')";

fn project() -> Project {
    Project::new(&[("read.txt", "abc"), ("listed/a", "abc"), ("replaced.txt", "abc"), ("out/sibling", "abc")])
}

#[test]
fn each_path_that_was_read_listed_found_absent_or_replaced_is_named() {
    let project = project();
    let draft = project.draft(SOURCE);
    for name in ["read.txt", "listed/b", "absent.txt", "replaced.txt", "out/created.txt"] {
        project.write(name, "xyz");
    }
    let (before, stored) = (project.snapshot(), project.stored_names());
    let expected = ["absent.txt", "listed", "out/created.txt", "read.txt", "replaced.txt"];
    assert_eq!(stale_paths(project.commit(&draft)), expected);
    assert!(project.commit(&draft).unwrap_err().to_string().ends_with(&expected.join("\n  ")));
    assert_eq!((project.snapshot(), project.stored_names()), (before, stored));
    assert_eq!(project.reload(&draft).state(), State::Pending);
}

#[test]
fn a_sibling_a_touch_or_the_same_contents_again_is_no_conflict() {
    let project = project();
    let draft = project.draft(SOURCE);
    for name in ["unrelated.txt", "out/sibling", "out/another", "listed/a"] {
        project.write(name, "changed");
    }
    File::open(project.path("read.txt")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    fs::remove_file(project.path("replaced.txt")).unwrap();
    project.write("replaced.txt", "abc");
    project.commit(&draft).unwrap();
    assert_eq!(project.read("out/sibling").unwrap(), "changed");
}

#[test]
fn an_edit_that_keeps_the_size_and_time_is_a_conflict_until_it_is_reverted() {
    let project = project();
    let draft = project.draft(SOURCE);
    for name in ["read.txt", "replaced.txt"] {
        let time = project.path(name).metadata().unwrap().modified().unwrap();
        project.write(name, "abd");
        File::open(project.path(name)).unwrap().set_modified(time).unwrap();
        assert_eq!(stale_paths(project.commit(&draft)), [name]);
        project.write(name, "abc");
    }
    project.commit(&draft).unwrap();
}

#[test]
fn a_parent_swapped_for_a_symlink_leads_to_no_write_outside() {
    let project = project();
    let draft = project.draft(SOURCE);
    let outside = project.scratch.path().join("outside");
    fs::rename(project.path("out"), &outside).unwrap();
    std::os::unix::fs::symlink(&outside, project.path("out")).unwrap();
    assert!(stale_paths(project.commit(&draft)).contains(&"out".to_owned()));
    assert!(!outside.join("created.txt").exists());
}

#[test]
fn a_stale_draft_still_shows_what_it_would_have_done() {
    let project = project();
    let draft = project.draft(SOURCE);
    let patch = draft.patch().unwrap();
    project.write("replaced.txt", "xyz");
    assert_eq!(project.reload(&draft).patch().unwrap(), patch);
}
