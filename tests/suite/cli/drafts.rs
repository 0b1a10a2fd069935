//! A draft's life across processes, and the commands around it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::Command;

use serde_json::json;

use super::{CREATE, DELETE, Project, assert_holds, id_of};

#[test]
fn a_draft_is_listed_shown_approved_committed_and_undone() {
    let project = Project::new();
    let id = project.draft(&format!("print('bye'); {DELETE}"));
    let prefix = &id[..4];
    assert_holds(&project.run(&["list"]).stdout, &[&id, "pending", "review"]);
    let shown = project.run(&["show", prefix, "--effects", "--script"]).stdout;
    assert_holds(&shown, &["  | bye\n", "delete a.txt", "verdict: review", "os_calls", "remove a.txt", DELETE]);
    let effects = project.json(&["show", prefix, "--effects"], 0)["effects"].take();
    let removal = json!({"kind": "remove", "path": "a.txt", "origin": "os", "outcome": "ok"});
    assert!(effects.as_array().unwrap().contains(&removal), "{effects}");

    assert_holds(&project.run(&["commit", prefix]).stderr, &["a.txt", &format!("draftrun commit {id} --yes")]);
    assert_eq!(project.json(&["approve", prefix, "--by", "ci"], 0)["approval"]["by"], "ci");
    assert_eq!(project.json(&["commit", prefix], 0)["state"], "committed");
    assert_eq!(project.read("a.txt"), None);
    assert_holds(project.json(&["commit", prefix], 2)["commit_error"]["message"].as_str().unwrap(), &["committed"]);

    project.write("a.txt", "later\n");
    assert_holds(&project.run(&["undo", prefix]).stderr, &["a.txt", "nothing was reverted"]);
    assert_eq!(project.json(&["undo", prefix], 123)["error"]["paths"], json!(["a.txt"]));
    std::fs::remove_file(project.path("a.txt")).unwrap();

    let undoing = id_of(&project.json(&["undo", prefix], 0));
    assert_eq!(project.read("a.txt").unwrap(), "one\ntwo\n");
    assert_eq!(project.json(&["show", &id], 0)["state"], "undone");
    assert_eq!(project.run(&["undo", &undoing]).status, 0);
    assert_eq!(project.read("a.txt"), None);
}

#[test]
fn a_rejected_draft_and_an_expired_approval_commit_nothing() {
    let project = Project::new();
    let id = project.draft(DELETE);
    project.json(&["approve", &id, "--valid-for", "1ns"], 0);
    project.json(&["commit", &id], 121);
    assert_eq!(project.json(&["reject", &id], 0)["state"], "rejected");
    project.json(&["commit", &id, "--yes"], 122);
    assert!(project.path("a.txt").exists());
}

#[test]
fn a_stale_draft_names_the_path_even_before_it_is_approved() {
    let project = Project::new();
    let id = project.draft(DELETE);
    project.write("a.txt", "edited\n");
    for args in [&["commit", &id][..], &["commit", &id, "--yes"]] {
        assert_eq!(project.json(args, 123)["commit_error"]["paths"], json!(["a.txt"]));
        assert_holds(&project.run(args).stderr, &["changed:\n  a.txt\n"]);
    }
    assert_holds(&project.run(&["approve", &id]).stderr, &["warning: ", "stale", "a.txt"]);
    project.json(&["commit", &id], 123);
    assert_eq!(project.read("a.txt").unwrap(), "edited\n");
}

#[test]
fn a_stacked_draft_can_be_committed_in_parts() {
    let project = Project::new();
    let first = project.draft(CREATE);
    let both = id_of(&project.json(&["run", "-c", &format!("open('new.txt').read(); {DELETE}"), "--onto", &first], 0));
    let ran = project.run(&["commit", &both, "--only", "new.*"]);
    assert_holds(&ran.stderr, &["Committed 1 change.", &format!("{both} keeps the remaining 1 change")]);
    assert!(project.path("new.txt").exists() && project.path("a.txt").exists());
    project.json(&["commit", &both, "--only", "nothing"], 2);
    assert_eq!(project.json(&["commit", &both, "--yes"], 0)["changes"], json!([{"path": "a.txt", "kind": "delete"}]));
}

#[test]
fn a_piped_diff_is_one_that_git_applies() {
    let project = Project::new();
    let id = project.draft(r"open('a.txt', 'wb').write(b'one\r\n\xe9\n'); open('b.bin', 'wb').write(b'\0\1')");
    let stat = project.run(&["diff", &id, "--stat"]).stdout;
    assert_holds(&stat, &["+2 -2  a.txt\n", "b.bin (new) (binary, 0 => 2 bytes)", "2 paths changed"]);
    assert_eq!(project.json(&["diff", &id, "--stat"], 0)["files"][0]["added"], 2);
    assert_holds(project.json(&["diff", &id], 0)["patch"].as_str().unwrap(), &["\n-two\n"]);

    project.write("../patch", project.command(&["diff", &id]).output().unwrap().stdout);
    assert!(
        Command::new("git")
            .args(["apply", "../patch"])
            .current_dir(project.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(std::fs::read(project.path("a.txt")).unwrap(), b"one\r\n\xe9\n");
    assert_eq!(project.read("b.bin").unwrap(), "\0\x01");
}

#[test]
fn a_required_check_refuses_a_bad_draft_and_passes_its_fix() {
    let project = Project::new();
    project.write("../policy.toml", super::CHECKED);
    let draft = |text| {
        let code = format!("open('a.txt', 'w').write('one\\n{text}\\n')");
        id_of(&project.json(&["run", "-c", &code, "--policy", "../policy.toml"], 0))
    };
    let (bad, unchecked, good) = (draft("bad"), draft("bad"), draft("good"));
    assert_eq!(project.json(&["check", &bad], 122)["checks"][0]["status"], "failed");
    assert_holds(&project.run(&["show", &bad]).stdout, &["\ncheck word: failed"]);
    assert_eq!(project.json(&["commit", &unchecked, "--yes"], 122)["checks"][0]["status"], "failed");
    project.json(&["check", &good, "--name", "cargo"], 122);
    let passed = project.run(&["check", &good, "--name", "word"]);
    assert_eq!(passed.status, 0);
    assert_holds(&passed.stdout, &["word: passed"]);
    project.json(&["commit", &good, "--yes"], 0);
    assert_eq!(project.read("a.txt").unwrap(), "one\ngood\n");
}

#[test]
fn gc_drops_only_old_drafts_and_recover_reports() {
    let project = Project::new();
    let id = project.draft(CREATE);
    assert_eq!(project.json(&["gc"], 0)["drafts"], 0);
    assert_holds(&project.run(&["gc", "--older-than", "0s"]).stdout, &["Dropped 1 draft "]);
    project.json(&["show", &id], 2);
    assert_eq!(project.run(&["recover"]).stdout, "Nothing to recover.\n");
    assert_eq!(project.json(&["recover"], 0)["recovered"], json!([]));
}

#[test]
fn doctor_help_and_completions_describe_the_real_command() {
    let project = Project::new();
    assert_eq!(project.json(&["doctor"], 0)["confined"], true);
    assert_holds(&project.run(&["doctor"]).stdout.to_lowercase(), &["enforced  seccomp", "enforced  landlock"]);
    assert_holds(&project.run(&["--help"]).stdout, &["Examples:", "Exit status"]);
    assert_holds(&project.run(&["run", "--help"]).stdout, &["Examples:", "--allow-unconfined"]);
    for shell in ["bash", "zsh", "fish"] {
        assert_holds(&project.run(&["completions", shell]).stdout, &["older-than", "time-zone"]);
    }
}

#[test]
fn whichever_command_repairs_an_interrupted_commit_says_so() {
    for command in ["recover", "list"] {
        let project = Project::new();
        let id = project.draft(&format!("{CREATE}; open('a.txt', 'a').write('three')"));
        let workspace = project.workspace();
        let approved = workspace.load(&id).unwrap().approved().unwrap();
        let crash = |_| {
            if project.path("new.txt").exists() || project.read("a.txt").unwrap() != "one\ntwo\n" {
                resume_unwind(Box::new(()));
            }
        };
        catch_unwind(AssertUnwindSafe(|| workspace.commit_with_progress(approved, crash))).unwrap_err();
        let ran = project.run(&[command]);
        assert_holds(if command == "recover" { &ran.stdout } else { &ran.stderr }, &[&format!("draft {id}: ")]);
        assert_eq!(project.run(&["recover"]).stdout, "Nothing to recover.\n");
    }
}

#[test]
fn a_draft_of_another_folder_is_pointed_to() {
    let project = Project::new();
    let id = project.draft(CREATE);
    let folder = project.path("").canonicalize().unwrap();
    assert_holds(&project.run(&["show", &id, "-C", ".."]).stderr, &[&format!("hint: pass -C {}\n", folder.display())]);
}
