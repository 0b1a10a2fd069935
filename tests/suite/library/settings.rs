//! What a sandbox's builder sets, and what it refuses.

use std::fs;

use draftrun::{
    Access, AccessSet, Context, Error, Function, Limit, Limits, Policy, Sandbox, SandboxBuilder, Script, Verdict,
    Workspace,
};

use super::{WORKER, caught, on_worker};

fn builder() -> SandboxBuilder {
    Sandbox::builder(WORKER.clone())
}

fn function(name: &str) -> Function {
    Function::new(name, |_: &Context, ()| Ok(()))
}

#[test]
fn the_root_the_environment_and_the_arguments_reach_the_script() {
    let harness = on_worker().file("a", "").configure(|builder| builder.root("/srv/app").env("MODE", "test"));
    let script =
        Script::new("import os, sys\n[os.getcwd(), vsh_list(), sorted(os.environ), os.environ['PWD'], sys.argv]");
    let expected = ("/srv/app", ["/srv/app/a"], ["HOME", "MODE", "PWD"], "/srv/app", ["job.py", "-v"]);
    harness.run(script.name("job.py").args(["-v"])).assert_value(expected);
}

#[test]
fn a_mount_can_be_read_but_not_changed_and_keeps_its_secrets() {
    let data = tempfile::tempdir().unwrap();
    for name in ["table.csv", ".env"] {
        fs::write(data.path().join(name), "1,2").unwrap();
    }
    let harness = on_worker().configure(|builder| builder.mount_read_only(data.path(), "/data"));
    harness
        .run("vsh_copy('/data/table.csv', 'a'); vsh_list('/data')")
        .assert_value(["/data/table.csv"])
        .assert_file("a", "1,2");
    harness.run(caught("open('/data/.env')")).assert_value("PermissionError");
    for change in ["open('/data/table.csv', 'w')", "os.remove('/data/table.csv')", "os.rename('/data/table.csv', 'a')"]
    {
        harness.run(caught(change)).assert_value("OSError").assert_unchanged();
    }
}

#[test]
fn a_protected_file_and_the_state_directory_are_safe_inside_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("conf")).unwrap();
    fs::write(folder.path().join("conf/policy.toml"), "").unwrap();
    let workspace = Workspace::open_with_state_dir(&folder, folder.path().join("state")).unwrap();
    let sandbox = builder().protect(folder.path().join("conf/policy.toml")).build().unwrap();
    let verdict = |script: &str| sandbox.run(&workspace, caught(script)).unwrap().verdict();
    assert_eq!(verdict("vsh_read('conf/policy.toml'); vsh_write('conf/other', '')"), Verdict::Allow);
    for attempt in [
        "vsh_write('conf/policy.toml', 'x')",
        "vsh_move('conf', 'old')",
        "vsh_list('state')",
        "vsh_write('state/x', '')",
    ] {
        assert_eq!(verdict(attempt), Verdict::Deny, "{attempt}");
    }
}

#[test]
fn a_bad_setting_is_named() {
    let here = env!("CARGO_MANIFEST_DIR");
    let cases = [
        (builder().root("relative"), "relative"),
        (builder().root("/tmp"), "/tmp"),
        (builder().mount_read_only(here, "/workspace/inner"), "/workspace/inner"),
        (builder().packages("no-such-folder"), "no-such-folder"),
        (builder().env("A=B", ""), "A=B"),
        (builder().time_zone("Mars/Olympus"), "Mars/Olympus"),
        (builder().function(function("class")), "keyword"),
        (builder().function(function("twin")).function(function("twin")), "twin"),
    ];
    for (builder, cause) in cases {
        let message = builder.build().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let workspace = Workspace::in_memory([("a", "")]).unwrap();
    let refused = builder().build().unwrap().run(&workspace, Script::new("").input("my-input", 1));
    assert!(matches!(refused, Err(Error::Config(message)) if message.contains("my-input")));
}

#[test]
fn the_description_follows_the_configuration() {
    let plain = builder().build().unwrap().describe();
    let sandbox = builder()
        .root("/srv/app")
        .policy(Policy::default().deny(AccessSet::WRITES - Access::Create, "vendored").unwrap())
        .limits(Limits::default().with(Limit::OsCalls, 4321))
        .time_zone("Europe/Paris")
        .function(function("ping").doc("Rings the host."));
    let text = sandbox.build().unwrap().describe();
    for part in ["/srv/app", "vendored", "4,321", "Europe/Paris", "ping(): Rings the host."] {
        assert!(text.contains(part) && !plain.contains(part), "{part} in {text}");
    }
    assert!(!text.contains("/workspace"), "{text}");
}
