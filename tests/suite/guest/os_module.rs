//! `os` is whole. What its functions do is compared with CPython in `tests/corpus`.

use draftrun::Script;

use super::{WARM, on};

/// `dir(os)` on CPython 3.14 for Linux.
const NAMES: &str = include_str!("os_names.txt");

#[test]
fn it_has_every_name_that_cpython_has() {
    let script = Script::new("import os\n[name for name in names.split() if not hasattr(os, name)]");
    on(&WARM).run(script.input("names", NAMES)).assert_value([""; 0]);
}

#[test]
fn what_cannot_work_raises_an_os_error_that_says_so() {
    for name in ["fork", "pipe", "openpty", "setsid", "getloadavg", "wait"] {
        let outcome = on(&WARM).run(format!("import os\nos.{name}()"));
        let error = outcome.assert_raised("OSError").error().unwrap();
        assert_eq!(error.message, format!("[Errno 38] os.{name} is not available in this sandbox"));
        assert_ne!(error.hint, "");
    }
}

/// Each function in a set is called in that form. A name only resolves in `d`, and a link there dangles.
#[test]
fn the_supports_sets_tell_the_truth() {
    let script = "import os
def reset():
    vsh_remove('d', recursive=True, missing_ok=True)
    vsh_mkdir('d/sub')
    vsh_write('d/file', 'text')
    os.symlink('nowhere', 'd/link')
    return os.open('d', os.O_RDONLY)
AT = dict(access=['file', os.R_OK], chmod=['file', 0o600], chown=['file', -1, -1], lstat=['link'], mkdir=['new'],
    mkfifo=['new'], mknod=['new'], open=['file', 0], readlink=['link'], rmdir=['sub'], stat=['file'],
    symlink=['file', 'new'], unlink=['file'], utime=['file'])
for function in os.supports_dir_fd:
    name, folder = function.__name__, reset()
    if name in ('link', 'rename'):
        function('file', 'new', src_dir_fd=folder, dst_dir_fd=folder)
    else:
        assert function(*AT[name], dir_fd=folder) is not False
    assert os.listdir() == ['d'], name
MORE = dict(access=[os.F_OK], chmod=[0o700], chown=[-1, -1], link=['d/new'], pathconf=['PC_NAME_MAX'], truncate=[1])
for function in os.supports_follow_symlinks:
    reset()
    assert function('d/link', *MORE.get(function.__name__, []), follow_symlinks=False) is not False
for function in os.supports_fd:
    folder = reset()
    fd = os.open('d/file', os.O_RDWR) if function is os.truncate else folder
    function(fd, *MORE.get(function.__name__, []))
    os.chdir('/workspace')
[len(s) for s in (os.supports_dir_fd, os.supports_follow_symlinks, os.supports_fd, os.supports_effective_ids)]";
    on(&WARM).run(script).assert_value([16, 5, 10, 1]);
}

#[test]
fn nameless_files_leave_no_trace() {
    let script = "import os
files = [os.memfd_create('m'), os.open('.', os.O_TMPFILE | os.O_RDWR)]
for fd in files:
    os.write(fd, b'text')
os.lseek(files[0], 1, os.SEEK_SET)
os.copy_file_range(files[0], files[1], 9)
os.pread(files[1], 9, 0).decode(), os.listdir('/tmp'), os.listdir()";
    on(&WARM)
        .file(".nameless-0", "")
        .run(script)
        .assert_value(("textext", [""; 0], [".nameless-0"]))
        .assert_unchanged();
}

#[test]
fn the_only_account_is_the_scripts_own() {
    let script = "import getpass, grp, os, pathlib, pwd
me = pwd.getpwnam(getpass.getuser())
print(me.pw_uid == os.getuid(), pathlib.Path().owner(), pathlib.Path().group(), len(pwd.getpwall()), grp.getgrall()[0].gr_mem)
pwd.getpwnam('root')";
    on(&WARM).run(script).assert_stdout("True user user 1 []\n").assert_raised("KeyError");
}
