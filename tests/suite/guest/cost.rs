//! What a run costs in calls, imports and memory. Run with `--nocapture` to see the figures.

use draftrun::Engine;

use super::{WARM, in_own_process, on, process_status, run, wait_until};

const SMALL_JOB: &str = "import json, pathlib, re
class Entry:
    def __init__(self, text):
        self.words = re.findall(r'\\w+', text)
pathlib.Path('b').write_text(json.dumps(vars(Entry(open('a').read()))))";

#[test]
fn file_operations_take_the_fewest_calls() {
    let harness = on(&WARM).file("a", "one\ntwo\n").file("d/b", "").file("d/c", "");
    for (operation, calls) in [
        ("pass", 0),
        ("print('text')", 0),
        ("os.stat('a')", 1),
        ("Path('a').exists()", 1),
        ("[entry.is_file() for entry in os.scandir('d')]", 1),
        ("Path('a').read_text()", 3),
        ("Path('a').read_bytes()", 3),
        ("list(open('a'))", 4),
        ("Path('a').write_text('new')", 3),
        ("open('a', 'w').writelines(['line'] * 1000)", 3),
        ("open('a', 'a').write('more')", 4),
    ] {
        let outcome = harness.run(format!("import os\nfrom pathlib import Path\n{operation}"));
        assert_eq!(outcome.assert_ok().stats().os_calls, calls, "{operation}");
    }
}

#[test]
fn booting_imports_nothing_large() {
    let imported =
        "[name for name in ('_ast', 'os', 're', 'traceback', 'typing') if name in __import__('sys').modules]";
    run(imported).assert_value([""; 0]);
    run(format!("import json, pathlib, shutil\n{imported}")).assert_value(["os", "re"]);
}

#[test]
fn compile_gives_a_tree_though_ast_was_never_imported() {
    in_own_process(|| {
        run("eval(compile('1', 'f', 'eval')), type(compile('x', 'f', 'eval', flags=0x400).body).__name__")
            .assert_value((1, "Name"));
    });
}

/// The growth of the process in KiB over `runs` runs, after a few to warm up.
fn growth(engine: &Engine, kept_threads: u64, script: &str, runs: u64) -> u64 {
    let harness = on(engine).file("a", "some words");
    let threads = process_status("Threads") + kept_threads;
    let resident_after = |runs| {
        for _ in 0..runs {
            harness.run(script).assert_ok();
            wait_until("the interpreter is freed", || process_status("Threads") <= threads);
        }
        process_status("VmRSS")
    };
    let before = resident_after(3);
    resident_after(runs).saturating_sub(before)
}

#[test]
fn two_thousand_runs_with_reuse_take_under_50_mib() {
    let printed = in_own_process(|| {
        let grown = growth(&Engine::in_process_with_reuse(), 1, SMALL_JOB, 2000);
        println!("2,000 runs with reuse: {grown} KiB");
        assert!(grown < 50 << 10);
    });
    print!("{}", printed.unwrap_or_default());
}

#[test]
fn reuse_stays_bounded_when_each_run_imports_modules() {
    let printed = in_own_process(|| {
        // Each import leaves about 1.5 MiB, until the interpreter is replaced.
        let grown = growth(&Engine::in_process_with_reuse(), 1, "import logging", 100);
        println!("100 runs with reuse that import logging: {grown} KiB");
        assert!(grown < 50 << 10);
    });
    print!("{}", printed.unwrap_or_default());
}

#[test]
fn a_fresh_interpreter_leaks_little() {
    const RUNS: u64 = 15;
    let printed = in_own_process(|| {
        for (label, script) in
            [("no-op", "pass"), ("small job", SMALL_JOB), ("large import", "import asyncio, logging")]
        {
            let each = growth(&Engine::in_process(), 0, script, RUNS) / RUNS;
            println!("each fresh {label}: {each} KiB");
            assert!(each < 400);
        }
    });
    print!("{}", printed.unwrap_or_default());
}
