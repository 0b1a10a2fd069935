//! The `vsh_*` functions.

use draftrun::testing::Harness;
use draftrun::{ChangeKind, EffectOrigin};
use serde_json::json;

use super::{caught, on_worker};

fn project() -> Harness {
    on_worker()
        .file(".gitignore", "build/\n*.log\n!keep.log\n")
        .file(".git/HEAD", "needle")
        .file("build/out.py", "needle")
        .file("crlf.txt", "\u{feff}one\r\né needle\r\n")
        .file("image.bin", b"\0needle")
        .file("src/a.py", "Needle = 1\nx = 'needle needle'\n")
        .file("src/deep/b.py", "")
        .file("src/keep.log", "")
        .file("src/run.log", "")
}

fn relative(call: &str) -> String {
    format!("[str(path.relative_to('/workspace')) for path in {call}]")
}

#[test]
fn each_tool_gives_its_result() {
    let cases = [
        ("vsh_read('crlf.txt')".into(), json!("\u{feff}one\r\né needle\r\n")),
        ("vsh_read('image.bin', binary=True) == b'\\0needle'".into(), json!(true)),
        ("[vsh_write('n', 'é'), vsh_write('n', b'ab', append=True), vsh_read('n')]".into(), json!([1, 2, "éab"])),
        (relative("vsh_list('src')"), json!(["src/a.py", "src/deep", "src/keep.log", "src/run.log"])),
        (relative("[vsh_move('src/a.py', 'c.py'), vsh_copy('c.py', 'd.py')]"), json!(["c.py", "d.py"])),
        (relative("vsh_glob('**/*.py')"), json!(["build/out.py", "src/a.py", "src/deep/b.py"])),
        (relative("vsh_glob('*.py', 'src')"), json!(["src/a.py"])),
        (relative("vsh_glob('*ignore')"), json!([".gitignore"])),
        (relative("vsh_glob('src/[ab].p?')"), json!(["src/a.py"])),
        (relative("vsh_glob('**/*.{py,log}', gitignore=True)"), json!(["src/a.py", "src/deep/b.py", "src/keep.log"])),
        (relative("vsh_glob('missing/*')"), json!([])),
        (
            "[vsh_patch('src/a.py', 'needle', 'pin', count=5), vsh_read('src/a.py')]".into(),
            json!([2, "Needle = 1\nx = 'pin pin'\n"]),
        ),
        ("vsh_patch('crlf.txt', 'one\\né', '1\\n2'); vsh_read('crlf.txt')".into(), json!("\u{feff}1\r\n2 needle\r\n")),
        (
            "vsh_search('needle', gitignore=True)".into(),
            json!([
                {"path": "/workspace/crlf.txt", "line": 2, "column": 3, "text": "é needle"},
                {"path": "/workspace/src/a.py", "line": 2, "column": 6, "text": "x = 'needle needle'"},
            ]),
        ),
        ("[found['line'] for found in vsh_search('NEEDLE', 'src', case_sensitive=False)]".into(), json!([1, 2])),
        ("[found['text'] for found in vsh_search(r'^o.e$', regex=True)]".into(), json!(["one"])),
        ("vsh_search('n.edle') + vsh_search('needle', max_results=0)".into(), json!([])),
    ];
    for (script, expected) in cases {
        println!("{script}");
        project().run(script).assert_ok().assert_value(expected);
    }
}

#[test]
fn each_mistake_raises_what_python_would_and_changes_nothing() {
    let cases = [
        ("vsh_read('missing')", "FileNotFoundError"),
        ("vsh_read('src')", "IsADirectoryError"),
        ("vsh_write('new/a', '')", "FileNotFoundError"),
        ("vsh_write('a', 1)", "TypeError"),
        ("vsh_list('crlf.txt')", "NotADirectoryError"),
        ("vsh_mkdir('src', exist_ok=False)", "FileExistsError"),
        ("vsh_mkdir('a/b', parents=False)", "FileNotFoundError"),
        ("vsh_remove('src')", "OSError"),
        ("vsh_remove('missing')", "FileNotFoundError"),
        ("vsh_copy('src', 'copy')", "IsADirectoryError"),
        ("vsh_copy('src/a.py', 'crlf.txt')", "FileExistsError"),
        ("vsh_copy('src', 'src/deep/src', recursive=True)", "OSError"),
        ("vsh_glob('*', 'missing', max_results=0)", "FileNotFoundError"),
        ("vsh_search('(', regex=True)", "ValueError"),
        ("vsh_search('a', '.', True, 1, True)", "TypeError"),
        ("vsh_patch('src/a.py', 'absent', '')", "ValueError"),
    ];
    for (call, class) in cases {
        println!("{call}");
        project().run(caught(call)).assert_value(class).assert_unchanged().assert_allowed();
    }
}

#[test]
fn whole_trees_are_made_copied_and_removed() {
    let script = "vsh_mkdir('a/b'); vsh_copy('bin', 'a/b/bin', recursive=True); vsh_remove('bin', recursive=True)\n\
                  vsh_remove('bin', missing_ok=True)\nimport os\n[os.access('a/b/bin/go', os.X_OK), os.readlink('a/b/bin/to')]";
    let outcome = on_worker().executable("bin/go", "#!").symlink("bin/to", "go").run(script);
    let created = ["a", "a/b", "a/b/bin", "a/b/bin/go", "a/b/bin/to"].map(|path| (path, ChangeKind::Create));
    let deleted = ["bin", "bin/go", "bin/to"].map(|path| (path, ChangeKind::Delete));
    outcome.assert_value((true, "go")).assert_changes(created.into_iter().chain(deleted));
    assert_eq!(outcome.effects()[0].origin(), &EffectOrigin::Tool);
}

#[test]
fn stderr_says_when_results_are_cut_short_or_a_file_is_skipped() {
    let stderr = |call: &str| project().run(call).assert_ok().stderr().into_owned();
    assert!(stderr("vsh_glob('**/*.py', max_results=1)").contains("max_results=1"));
    assert!(stderr("vsh_search('needle', max_results=1)").contains("max_results=1"));
    assert_eq!(stderr("vsh_search('needle')"), "vsh_search: skipped image.bin (binary)\n");
    assert_eq!(stderr("vsh_search('needle', 'src'); vsh_glob('**')"), "");
}

#[test]
fn the_same_end_state_gives_the_same_digest_by_any_route() {
    let digest = |script: &str| on_worker().file("a", "1").run(script).assert_ok().digest().to_owned();
    let moved = digest("vsh_move('a', 'b')");
    assert_eq!(digest("import os\nopen('/tmp/t', 'w').write('1'); vsh_copy('/tmp/t', 'b'); os.remove('a')"), moved);
    assert_ne!(digest("vsh_copy('a', 'b')"), moved);
    assert_eq!(digest("vsh_write('a', '2'); vsh_write('a', '1')"), digest(""));
}
