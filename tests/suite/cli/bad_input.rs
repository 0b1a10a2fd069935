//! Each mistake gets one message that names its cause, and changes nothing.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;

use super::{CREATE, Project, assert_holds};

#[test]
fn each_mistake_is_named_in_text_and_in_json() {
    let project = Project::new();
    project.write("typo.toml", "profile = 'strict'\nprofil = 1\n");
    let run = |flags: &[&'static str]| [&["run", "-c", CREATE, "--commit"], flags].concat();
    let cases: [(Vec<&str>, &[&str]); 24] = [
        (vec!["rnu"], &["rnu"]),
        (vec!["run"], &["SCRIPT"]),
        (vec!["run", "absent.py"], &["absent.py", "No such file"]),
        (vec!["run", "."], &["Is a directory"]),
        (run(&["also.py"]), &["cannot be used with"]),
        (run(&["-C", "nowhere"]), &["nowhere", "No such file"]),
        (run(&["-C", "a.txt"]), &["a.txt", "Not a directory"]),
        (run(&["--policy", "absent.toml"]), &["absent.toml", "No such file"]),
        (run(&["--policy", "typo.toml"]), &["typo.toml", "line 2", "profil"]),
        (run(&["--policy", "/dev/zero"]), &["larger than 1 MiB"]),
        (run(&["--profile", "lax"]), &["lax", "paranoid"]),
        (run(&["--limits", "loose"]), &["loose", "tight"]),
        (run(&["--limit", "tim=1s"]), &["tim", "time"]),
        (run(&["--limit", "memory=lots"]), &["memory", "lots"]),
        (run(&["--limit", "time"]), &["`=`"]),
        (run(&["--input", "name=text"]), &["not JSON", "quotes"]),
        (run(&["--input", "no name=1"]), &["no name"]),
        (run(&["--packages", "nowhere"]), &["nowhere"]),
        (run(&["--clock", "noon"]), &["noon"]),
        (run(&["--time-zone", "Mars/Olympus"]), &["Mars/Olympus"]),
        (run(&["--onto", "ffff"]), &["ffff"]),
        (vec!["show", "../x"], &["../x"]),
        (vec!["gc", "--older-than", "soon"], &["soon"]),
        (vec!["init", "-C", "nowhere"], &["nowhere"]),
    ];
    for (args, causes) in cases {
        let ran = project.run(&args);
        assert_eq!((ran.status, &*ran.stdout, ran.stderr.matches("error: ").count()), (2, "", 1), "{args:?}: {ran:?}");
        assert_holds(&ran.stderr, causes);
        let error = project.json(&args, 2)["error"].take();
        assert_eq!(error["type"], "usage");
        assert_holds(error["message"].as_str().unwrap(), causes);
    }
    assert_eq!(project.read("new.txt"), None);
    assert_eq!(project.json(&["list"], 0)["drafts"], serde_json::json!([]));
}

#[test]
fn a_stray_argument_is_pointed_to_its_place() {
    assert_holds(&Project::new().run(&["run", "fix.py", "--verbose"]).stderr, &["--verbose", "after `--`"]);
    assert_holds(&Project::new().run(&["fix.py"]).stderr, &["after `run`"]);
}

#[test]
fn a_limit_that_the_engine_cannot_enforce_gets_a_warning() {
    let project = Project::new();
    let stderr = |flags: &[&str]| project.run(&[&["run", "-qc", "", "--engine", "in-process"], flags].concat()).stderr;
    assert_holds(&stderr(&["--limit", "memory=10MiB"]), &["warning: ", "memory"]);
    assert_eq!(stderr(&["--limits", "tight", "--limit", "time=1m"]), "");
}

#[test]
fn a_syntax_error_names_its_file_and_line() {
    let project = Project::new();
    project.write("bad.py", format!("{CREATE}\nif x\n"));
    let ran = project.run(&["run", "bad.py", "--commit"]);
    assert_eq!((ran.status, project.read("new.txt")), (1, None));
    assert_holds(&ran.stderr, &["\"bad.py\", line 2", "SyntaxError"]);
}

#[test]
fn an_unusable_state_directory_is_draftruns_own_failure() {
    let project = Project::new();
    project.write("../state", "not a directory");
    let error = project.json(&["run", "-c", CREATE, "--commit"], 125)["error"].take();
    assert_holds(error["message"].as_str().unwrap(), &["state", "Not a directory"]);
    assert_eq!(project.read("new.txt"), None);
}

#[test]
fn odd_entries_in_the_folder_harm_no_run_that_does_not_read_them() {
    let project = Project::new();
    rustix::fs::mkfifoat(rustix::fs::CWD, project.path("fifo"), rustix::fs::Mode::RUSR).unwrap();
    File::create(project.path("huge")).unwrap().set_len(5 << 30).unwrap();
    File::create(project.path("").join(OsStr::from_bytes(b"caf\xe9"))).unwrap();
    DirBuilder::new().mode(0o000).create(project.path("closed")).unwrap();
    let code = format!("import os; {CREATE}; len(os.listdir())");
    let draft = project.json(&["run", "-c", &code, "--commit"], 0);
    assert_eq!((&draft["value"], &draft["stats"]["read_bytes"]), (&6.into(), &0.into()));
    assert_eq!(project.read("new.txt").unwrap(), "new\n");
    fs::remove_dir(project.path("closed")).unwrap();
}

#[test]
fn a_damaged_draft_is_named_and_the_others_stay_usable() {
    let project = Project::new();
    let (damaged, sound) = (project.draft(CREATE), project.draft(CREATE));
    let store = fs::read_dir(project.path("../state/folders")).unwrap().next().unwrap().unwrap().path();
    let name = format!("{damaged}.draft");
    fs::write(store.join(&name), "junk").unwrap();
    assert_holds(project.json(&["show", &damaged], 125)["error"]["message"].as_str().unwrap(), &[&name]);
    let listed = project.run(&["list"]);
    assert_holds(&listed.stderr, &["warning: ", &name]);
    assert_holds(&listed.stdout, &[&sound]);
    project.json(&["commit", &sound], 0);
}
