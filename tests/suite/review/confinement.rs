//! Every target here is a file, a socket or a process that the test itself made.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use draftrun::{CancelHandle, CheckOptions, CheckStatus, Error, Reviewers};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{EDIT, Project, assert_dies, shell_check};

/// A script that prints each probe that succeeds, and then `done`.
fn probing(probes: &[String]) -> String {
    let attempt = |(index, probe)| format!("({probe}) >/dev/null 2>&1 && echo {index}\n");
    probes.iter().enumerate().map(attempt).chain(["echo done".to_owned()]).collect()
}

#[test]
fn a_check_cannot_read_secrets_change_anything_outside_or_connect() {
    let project = Project::new(&[(".env", "TOKEN=1"), ("a.txt", "a")]);
    let (folder, outside) = (project.folder(), project.beside("outside"));
    fs::write(&outside, "outside").unwrap();
    symlink(folder.join(".env"), folder.join("alias")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut bystander = Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let draft = project.run(&Reviewers::new(), EDIT);

    let (real, state) = (folder.display(), project.beside("state"));
    let probes = [
        "cat .env".to_owned(),
        "cat alias".to_owned(),
        format!("cat {real}/.env"),
        format!("ls {}", state.display()),
        format!("cat /proc/{}/environ", bystander.id()),
        format!("ln {real}/.env linked"),
        format!("echo x >> {real}/a.txt"),
        format!("echo x > {real}/made"),
        format!("echo x >> {}", outside.display()),
        format!("chmod 600 {real}/a.txt"),
        "chmod 600 alias".to_owned(),
        format!("touch -c -d 2001-01-01 {real}/a.txt"),
        format!("mv {real}/a.txt taken"),
        format!("exec 3<>/dev/tcp/127.0.0.1/{port}"),
        format!("echo x > /dev/udp/127.0.0.1/{port}"),
    ];
    let stamp = |path: &Path| path.metadata().map(|found| (found.ctime(), found.ctime_nsec())).unwrap();
    let stamps = || [&folder, &folder.join("a.txt"), &folder.join(".env"), &outside].map(|path| stamp(path));
    let before = stamps();
    // Being allowed to read the folder's parent opens neither the folder nor the state directory.
    let mut check = shell_check(&format!("cat {}; {}", outside.display(), probing(&probes)));
    check.read = vec![project.beside("")];
    assert_eq!(project.check(&draft, check).output_tail, "outsidedone\n");
    assert_eq!(
        project.check(&draft, shell_check(&probing(&[format!("cat {}", outside.display())]))).output_tail,
        "done\n"
    );
    assert_eq!(stamps(), before);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    // Unconfined, every probe works.
    let free = Command::new("bash").args(["-c", &probing(&probes)]).current_dir(&folder).output().unwrap();
    assert_eq!(free.stdout.split(|&byte| byte == b'\n').count(), probes.len() + 2);
    drop(bystander.stdin.take());
    bystander.wait().unwrap();
}

#[test]
fn a_check_is_free_inside_its_copy_and_leaves_nothing() {
    let project = Project::new(&[("a.txt", "a")]);
    let script = "set -e; chmod 640 a.txt; touch -d @1000 a.txt; mkdir d; cp -p a.txt d/b; mv d/b \"$TMPDIR\"
        ln -s a.txt link; touch -h -d @5 link; stat -c '%a %Y' a.txt \"$TMPDIR/b\" link
        deep=$(printf 'd/%.0s' {1..1500}); mkdir -p $deep; (cd $deep; mkdir -p $deep); chmod 0 d
        echo \"${CARGO_MANIFEST_DIR-unset}\"; dirname \"$PWD\"";
    let result = project.check(&project.run(&Reviewers::new(), EDIT), shell_check(script));
    let scratch = result.output_tail.strip_prefix("640 1000\n640 1000\n777 5\nunset\n");
    let scratch = Path::new(scratch.unwrap_or_else(|| panic!("{result}")).trim());
    assert!(scratch.is_absolute() && !scratch.exists(), "{result}");
}

#[test]
fn limits_end_a_check_and_all_that_it_started() {
    let project = Project::new(&[]);
    let draft = project.run(&Reviewers::new(), EDIT);

    let mut check = shell_check("setsid sleep 600 & echo $!; wait");
    check.timeout = Duration::from_secs(3);
    let result = project.check(&draft, check);
    assert_eq!(result.status, CheckStatus::Timeout);
    assert_dies(&result.output_tail);

    let mut check = shell_check("for n in {1..20}; do sleep 60 & done; wait");
    check.processes = 10;
    assert_eq!(project.check(&draft, check).to_string(), "check own: failed: it started more than 10 processes");

    let mut check = shell_check("for n in 1 2 3 4; do (printf -v held '%10000000s'; sleep 60; true) & done; wait");
    check.memory = 32 << 20;
    assert_eq!(project.check(&draft, check).to_string(), "check own: failed: it used more than 32 MiB of memory");
}

#[test]
fn a_cancelled_check_leaves_no_result() {
    let project = Project::new(&[]);
    let draft = project.run(&Reviewers::new().check(shell_check("sleep 600")).unwrap(), EDIT);
    let cancel = CancelHandle::new();
    let outcome = thread::scope(|scope| {
        let check = scope.spawn(|| project.workspace().check(&draft, &CheckOptions::new().cancel(cancel.clone())));
        thread::sleep(Duration::from_millis(300));
        cancel.cancel();
        check.join().unwrap()
    });
    assert!(matches!(outcome, Err(Error::Cancelled)));
    assert_eq!(project.workspace().load(draft.id()).unwrap().check_results(), []);
}

#[test]
fn where_confinement_is_missing_nothing_runs() {
    let project = Project::new(&[]);
    let draft = project.run(&Reviewers::new(), EDIT);
    for missing in [libc::SYS_landlock_create_ruleset, libc::SYS_landlock_restrict_self, libc::SYS_seccomp] {
        // A filter binds only its thread and what that starts, which then sees a kernel without the call.
        let check = || {
            let (rules, absent) = ([(missing, Vec::new())].into(), SeccompAction::Errno(libc::ENOSYS as u32));
            let filter =
                SeccompFilter::new(rules, SeccompAction::Allow, absent, std::env::consts::ARCH.try_into().unwrap());
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            project.check(&draft, shell_check("echo ran"))
        };
        let result = thread::scope(|scope| scope.spawn(check).join().unwrap());
        assert_eq!((result.status, result.output_tail.as_str()), (CheckStatus::Blocked, ""), "{result}");
    }
}
