//! Results, exits, tracebacks and shutdown.

use draftrun::{Script, Status, Value};
use serde_json::json;

use super::{WARM, fresh, on, run};

#[test]
fn the_last_expression_is_the_result() {
    for (script, expected) in [
        ("", json!(null)),
        ("x = 1", json!(null)),
        ("'only a string'", json!("only a string")),
        ("x = 1; x + 1  # sum\n\n# done", json!(2)),
        ("é = 1;é", json!(1)),
        ("if True:\n    5", json!(null)),
        ("x = 2\n(\n    x *\n    3\n)", json!(6)),
        ("x = 2\n(x), (x)", json!([2, 2])),
        ("(y := 4)", json!(4)),
        ("from __future__ import annotations\nx: missing = 1\n[x for _ in 'ab']", json!([1, 1])),
        (
            "import pathlib\n{'p': pathlib.Path('a/b'), 't': (1.5, None, True)}",
            json!({"p": "a/b", "t": [1.5, null, true]}),
        ),
        ("import collections\ncollections.Counter('aab')", json!({"a": 2, "b": 1})),
    ] {
        on(&WARM).run(script).assert_ok().assert_value(expected).assert_stdout("");
    }
}

#[test]
fn a_result_that_cannot_be_printed_does_not_fail_the_script() {
    let repr = |text: &str| Value::Repr(text.into());
    for (script, expected) in [
        ("class Odd:\n def __repr__(self): raise ValueError\nOdd()", repr("<Odd object>")),
        ("class Odd:\n def __repr__(self): return 3\nOdd()", repr("<Odd object>")),
        (
            "class Odd(dict):\n def items(self): raise ValueError\nOdd(a=1)",
            Value::Dict(vec![(Value::Str("a".into()), Value::Int(1))]),
        ),
        ("class Odd(tuple):\n def __iter__(self): raise ValueError\nOdd([1])", Value::List(vec![Value::Int(1)])),
        ("l = []\nl.append(l)\nl", Value::List(vec![repr("[...]")])),
        ("'a\\ud800'", Value::Str("a\u{fffd}".into())),
        ("10 ** 5000", Value::BigInt(format!("1{}", "0".repeat(5000)))),
        ("{1}", repr("{1}")),
    ] {
        assert_eq!(on(&WARM).run(script).assert_ok().value(), &expected, "{script}");
    }
}

#[test]
fn each_way_to_exit_gives_its_status() {
    for (call, status, stderr) in [
        ("sys.exit()", 0, ""),
        ("sys.exit(0)", 0, ""),
        ("sys.exit(False)", 0, ""),
        ("exit()", 0, ""),
        ("quit(4)", 4, ""),
        ("sys.exit(True)", 1, ""),
        ("sys.exit(-1)", 255, ""),
        ("sys.exit(256)", 1, ""),
        ("sys.exit('no input')", 1, "no input\n"),
        ("raise SystemExit(1, 2)", 1, "(1, 2)\n"),
        ("raise SystemExit", 0, ""),
        ("os._exit(0)", 0, ""),
        ("os._exit(7)", 7, ""),
    ] {
        let outcome = on(&WARM).run(format!("import os, sys\nprint('before', end='')\n{call}\nprint('after')"));
        outcome.assert_stdout("before");
        assert_eq!((outcome.exit_code(), &*outcome.stderr()), (status, stderr), "{call}");
        assert_eq!(outcome.status(), if status == 0 { Status::Ok } else { Status::Exited }, "{call}");
    }
}

#[test]
fn exit_hooks_run_and_unclosed_files_are_flushed_however_the_script_ends() {
    for last in ["pass", "sys.exit(0)", "sys.exit(3)", "1 / 0"] {
        let script = format!(
            "import atexit, sys
log = open('log', 'w')
log.write('start ')
atexit.register(log.write, 'hook')
cycle = [open('cycle', 'wb')]
cycle.append(cycle)
cycle[0].write(b'kept')
sys.held = open('held', 'a+')
sys.held.write('held')
{last}"
        );
        on(&WARM).run(script).assert_file("log", "start hook").assert_file("cycle", "kept").assert_file("held", "held");
    }
}

#[test]
fn unclosed_archives_are_finished_before_the_files_beneath_them() {
    let write = "import bz2, gzip, sys, zipfile
class Footer:
    def __del__(self):
        log.write('footer')
        print('still open', file=out)
out = sys.stdout
log = open('log', 'w')
footer = Footer()
files = {'a.gz': gzip.open('a.gz', 'wb'), 'b.gz': gzip.GzipFile(fileobj=open('b.gz', 'wb'), mode='wb')}
files['c.bz2'] = bz2.open('c.bz2', 'wb')
for file in files.values():
    file.write(b'text')
text = gzip.open('d.gz', 'wt')
text.write('text')
raw = open('e.zip', 'wb')
archive = zipfile.ZipFile(raw, 'w')
archive.writestr('a', 'text')";
    let read = "import bz2, gzip, zipfile
[gzip.open(name).read() for name in ('a.gz', 'b.gz', 'd.gz')] + [bz2.open('c.bz2').read(), zipfile.ZipFile('e.zip').read('a')] == [b'text'] * 5";
    let outcome = run(write);
    outcome.assert_file("log", "footer").assert_stdout("still open\n").then(read).assert_value(true);
    assert_eq!(outcome.stderr(), "");
}

#[test]
fn a_traceback_shows_the_lines_of_the_script_and_its_modules() {
    let harness =
        fresh().file("helper.py", "def fail():\n    raise KeyError('k')\nfail()\n").file("job.py", "another file\n");
    let outcome = harness.run(Script::new("x = 1\r\nimport helper\r\n").name("job.py"));
    let lines = [
        "Traceback (most recent call last):",
        "  File \"job.py\", line 2, in <module>",
        "    import helper",
        "  File \"/workspace/helper.py\", line 3, in <module>",
        "    fail()",
        "    ~~~~^^",
        "  File \"/workspace/helper.py\", line 2, in fail",
        "    raise KeyError('k')",
        "KeyError: 'k'",
    ];
    assert_eq!(outcome.stderr().lines().collect::<Vec<_>>(), lines);
    assert_eq!(outcome.error().unwrap().traceback, outcome.stderr());
}

#[test]
fn no_traceback_shows_a_frame_of_ours() {
    let harness = on(&WARM).file("broken.py", "def f(:").file("failing.py", "1 / 0");
    for failure in ["import broken", "import failing", "import absent", "__import__('subprocess').run(['ls'])"] {
        let caught = format!("import traceback\ntry:\n    {failure}\nexcept Exception:\n    traceback.print_exc()");
        let chained =
            format!("try:\n    {failure}\nexcept Exception as error:\n    raise ExceptionGroup('all', [error])");
        for script in [failure.to_owned(), caught, chained] {
            let stderr = harness.run(script).stderr().into_owned();
            assert!(
                stderr.contains(failure) && !stderr.contains("draftrun") && !stderr.contains("importlib"),
                "{stderr}"
            );
        }
    }
}

#[test]
fn an_exception_is_reported_whatever_the_script_broke() {
    let outcome = run("class Odd(Exception):\n def __str__(self): raise ValueError\nraise Odd");
    assert_eq!(outcome.assert_raised("Odd").error().unwrap().message, "<exception str() failed>");
    for damage in ["sys.stderr.close()", "sys.modules.clear()", "sys.meta_path.clear()", "sys.setrecursionlimit(9)"] {
        let outcome = run(format!("import sys\n{damage}\nraise KeyError('k')"));
        assert!(outcome.assert_raised("KeyError").stderr().contains("line 3"), "{outcome}");
    }
}
