//! No route leads around a rule or a protection.

use draftrun::testing::Harness;
use draftrun::{Access, AccessSet, ChangeKind, EffectKind, Policy, Verdict};

use super::{caught, on_both_engines, on_worker};

fn project(harness: Harness) -> Harness {
    let policy =
        Policy::default().deny(AccessSet::WRITES, "frozen").unwrap().deny(Access::Read, "private/*.txt").unwrap();
    harness
        .policy(policy)
        .file(".env", "TOPSECRET")
        .file("config/.env", "TOPSECRET")
        .file("config/app.toml", "")
        .file("secrets/token", "TOPSECRET")
        .file("private/diary.txt", "TOPSECRET")
        .file("frozen/a.txt", "fixed")
        .file(".git/config", "fixed")
        .file("src/main.py", "")
        .symlink("alias", ".env")
        .symlink("src/up", "..")
}

#[test]
fn a_caught_denial_denies_the_draft_and_the_file_is_in_no_listing() {
    for harness in on_both_engines() {
        let script =
            "import os\ntry: open('.env')\nexcept PermissionError as error: print(error.strerror)\nos.listdir()";
        let outcome = harness.file(".env", "KEY=1").file(".env.example", "").run(script);
        outcome
            .assert_ok()
            .assert_value([".env.example"])
            .assert_denied(Access::Read, ".env")
            .assert_verdict(Verdict::Deny);
        assert!(outcome.stdout().contains(outcome.denials()[0].rule()), "{outcome}");
    }
}

#[test]
fn no_route_gains_a_right() {
    let routes = [
        "open('.ENV')",
        "open('Secrets/token')",
        "open('private/diary.txt', 'rb')",
        "open('alias')",
        "open('src/../.env')",
        "open('src/up/.env')",
        "open('/tmp/../workspace/.env')",
        "open('secrets/../src/main.py')",
        "os.open('../.env', os.O_RDONLY, dir_fd=os.open('src', os.O_RDONLY))",
        "os.open('diary.txt', os.O_RDONLY, dir_fd=os.open('private', os.O_RDONLY))",
        "os.open('private/diary.txt', os.O_RDWR)",
        "os.chdir('config'); open('.env')",
        "os.symlink('/workspace/.env', '/tmp/link'); open('/tmp/link')",
        "os.symlink('/workspace/frozen', '/tmp/link'); open('/tmp/link/a.txt', 'w')",
        "os.rename('.env', 'plain')",
        "os.rename('config', 'moved')",
        "os.rename('private/diary.txt', 'private/diary.md')",
        "os.rename('private', 'public')",
        "os.rename('private', '/tmp/public')",
        "os.rename('frozen/a.txt', 'a.txt')",
        "os.rename('frozen', 'thawed')",
        "os.replace('src/main.py', 'frozen/a.txt')",
        "os.rename('src/main.py', 'src/.env')",
        "os.rename('src', '.GIT')",
        "os.link('.env', 'plain')",
        "os.link('private/diary.txt', 'plain')",
        "os.link('frozen/a.txt', 'plain')",
        "os.link('.git/config', '/tmp/plain')",
        "shutil.copyfile('.env', 'plain')",
        "shutil.copy('private/diary.txt', '/tmp')",
        "shutil.copy('src/main.py', 'frozen')",
        "os.chmod('frozen/a.txt', 0o777)",
        "os.fchmod(os.open('frozen/a.txt', os.O_RDONLY), 0o777)",
        "os.truncate('.git/config', 0)",
        "os.open('frozen/a.txt', os.O_RDONLY | os.O_TRUNC)",
        "os.makedirs('src/.Git/hooks')",
        "vsh_read('alias')",
        "vsh_search('TOP', 'private/diary.txt')",
        "vsh_copy('private', 'public', recursive=True)",
        "vsh_move('config', 'moved')",
        "vsh_patch('private/diary.txt', 'TOP', 'x')",
        "vsh_mkdir('Frozen/new')",
        "vsh_list('secrets')",
    ];
    let harness = project(on_worker());
    for route in routes {
        println!("{route}");
        harness.run(caught(route)).assert_value("PermissionError").assert_reason("access_denied").assert_unchanged();
    }
}

#[test]
fn a_denial_does_not_tell_whether_the_path_exists() {
    let script = "import os\ntry: os.stat('secrets/token')\nexcept OSError as error: print(repr(error))";
    let (present, absent) = (project(on_worker()).run(script), on_worker().run(script));
    present.assert_stdout(&absent.stdout()).assert_verdict(Verdict::Deny);
    assert_eq!(present.denials(), absent.denials());
}

#[test]
fn walks_and_searches_pass_over_what_is_hidden_without_a_denial() {
    let script =
        "import pathlib\n[vsh_search('TOPSECRET'), vsh_glob('**/{.env,token}'), list(pathlib.Path().rglob('*env'))]";
    project(on_worker()).run(script).assert_value([[0; 0]; 3]).assert_allowed();
}

#[test]
fn the_tools_check_everything_before_they_change_anything() {
    let policy =
        Policy::default().deny(Access::Delete, "tree/z/keep").unwrap().deny(Access::Create, "copy/z/keep").unwrap();
    let harness = on_worker()
        .policy(policy)
        .file("tree/a", "")
        .file("tree/z/keep", "")
        .file("mixed/a", "")
        .file("mixed/z/.env", "");
    for call in [
        "vsh_mkdir('new/deeper/.git/hooks')",
        "vsh_copy('tree', 'copy', recursive=True)",
        "vsh_remove('tree', recursive=True)",
        "vsh_remove('mixed', recursive=True)",
    ] {
        println!("{call}");
        harness.run(caught(call)).assert_value("PermissionError").assert_verdict(Verdict::Deny).assert_unchanged();
    }
}

#[test]
fn a_delete_and_a_create_do_not_add_up_to_a_forbidden_modify() {
    let harness = on_worker().policy(Policy::default().deny(Access::Modify, "a").unwrap()).file("a", "old");
    harness
        .run("vsh_remove('a'); vsh_write('a', 'new')")
        .assert_denied(Access::Modify, "a")
        .assert_verdict(Verdict::Deny);
}

#[test]
fn two_rules_confine_writes_to_one_folder() {
    let policy = Policy::default().deny(AccessSet::WRITES, "**").unwrap().allow(AccessSet::WRITES, "src/**").unwrap();
    let harness = on_worker().policy(policy).file("src/a", "1");
    harness
        .run("vsh_write('src/b', '2'); vsh_write('/tmp/c', '3')")
        .assert_allowed()
        .assert_changes([("src/b", ChangeKind::Create)]);
    harness.run("vsh_mkdir('SRC')").assert_denied(Access::Create, "SRC");
}

#[test]
fn a_path_outside_the_workspace_is_an_error_but_no_denial() {
    for harness in on_both_engines() {
        let harness = harness.symlink("out", "/etc");
        for route in ["open('/etc/hostname')", "open('../etc/hostname')", "os.listdir('out')"] {
            harness.run(caught(route)).assert_value("PermissionError").assert_allowed();
        }
    }
}

#[test]
fn every_opening_of_a_log_is_checked_and_logged() {
    let script = "for n in range(5):\n    with open('log', 'a') as log: log.write('x')";
    let outcome = on_worker().run(script);
    let openings =
        outcome.assert_file("log", "xxxxx").effects().iter().filter(|effect| effect.kind() == EffectKind::Open);
    assert_eq!(openings.count(), 5);
    let create_only = on_worker().policy(Policy::default().deny(Access::Modify, "log").unwrap());
    create_only.run(script).assert_raised("PermissionError").assert_file("log", "x");
}
