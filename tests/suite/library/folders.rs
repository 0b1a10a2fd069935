//! Real folders that hold awkward things.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use draftrun::{Engine, Error, Sandbox, Script, Status, Verdict, Workspace};
use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::process::{Uid, geteuid};
use serde_json::json;

use super::{WORKER, caught};

#[test]
fn awkward_entries_harm_no_run_that_does_not_read_them() {
    // Modes do not bind root. The user is changed for one thread, and for those that it starts.
    let as_another_user = std::thread::spawn(|| {
        if geteuid().is_root() {
            rustix::thread::set_thread_uid(Uid::from_raw(65534)).unwrap();
        }
        let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let at = |name: &[u8]| folder.path().join(OsStr::from_bytes(name));
        fs::write(at(b"a.txt"), "needle").unwrap();
        fs::write(at(b"caf\xe9"), "latin").unwrap();
        mknodat(CWD, at(b"pipe"), FileType::Fifo, Mode::from(0o644), 0).unwrap();
        File::create(at(b"huge")).unwrap().set_len(5 << 30).unwrap();
        fs::create_dir(at(b"locked")).unwrap();
        fs::set_permissions(at(b"locked"), Permissions::from_mode(0o000)).unwrap();

        let workspace = Workspace::open_with_state_dir(&folder, &state).unwrap();
        let sandbox = Sandbox::builder(Engine::in_process()).build().unwrap();
        let run = |script: &str| sandbox.run(&workspace, script).unwrap();
        let draft = run("import os\nvsh_write('b.txt', vsh_read('caf\\udce9'))\n\
                         [sum(len(files) for _, _, files in os.walk('.')), os.path.getsize('huge'), len(vsh_search('needle'))]");
        assert_eq!(draft.value().to_json(), json!([5, 5u64 << 30, 1]), "{}", draft.stderr());
        assert!(["huge", "locked", "pipe"].iter().all(|name| draft.stderr().contains(name)), "{}", draft.stderr());
        assert!(draft.stats().read_bytes < 100);
        workspace.commit(draft.approved().unwrap()).unwrap();
        assert_eq!(fs::read(at(b"b.txt")).unwrap(), b"latin");

        for read in ["open('pipe')", "os.listdir('locked')"] {
            assert_eq!(run(&caught(read)).value().to_json(), "PermissionError", "{read}");
        }
        // The script is told at once that its write is done, and the old contents turn out to be unreadable.
        fs::set_permissions(at(b"a.txt"), Permissions::from_mode(0o200)).unwrap();
        assert_eq!(run("with open('a.txt', 'a') as file: file.write('more')").verdict(), Verdict::Deny);
        assert_eq!(run("open('huge', 'rb').read()").status(), Status::Limit);
        fs::set_permissions(at(b"locked"), Permissions::from_mode(0o700)).unwrap();
    });
    as_another_user.join().unwrap();
}

#[test]
fn a_corrupt_blob_is_the_hosts_error_and_never_the_scripts() {
    let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let workspace = Workspace::open_with_state_dir(&folder, &state).unwrap();
    let sandbox = Sandbox::builder(WORKER.clone()).build().unwrap();
    let draft = sandbox.run(&workspace, "vsh_write('a', 'precious'.upper())").unwrap();
    workspace.save(&draft).unwrap();

    let (mut pending, mut damaged) = (vec![state.path().to_owned()], 0);
    while let Some(path) = pending.pop() {
        match fs::read(&path) {
            Err(_) => pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path())),
            Ok(mut bytes) => {
                let Some(at) = memchr::memmem::find(&bytes, b"PRECIOUS") else { continue };
                bytes[at] = b'X';
                fs::write(path, bytes).unwrap();
                damaged += 1;
            }
        }
    }
    assert_eq!(damaged, 1);

    let stored = workspace.load(draft.id()).unwrap();
    let error = sandbox.run(&workspace, Script::new(caught("open('a').read()")).onto(&stored)).unwrap_err();
    assert!(
        matches!(error, Error::Blob(_) | Error::Damaged { .. }) && error.to_string().contains("corrupt"),
        "{error}"
    );
}
