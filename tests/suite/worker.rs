//! The worker engine with the real interpreter.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use draftrun::{Draft, Engine, Limit, Limits, Sandbox, Status, Value, Verdict, WorkerOptions, Workspace};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::corpus::{self, Start};

const BINARY: &str = env!("CARGO_BIN_EXE_draftrun");

static ENGINE: LazyLock<Engine> = LazyLock::new(|| WorkerOptions::new().program(BINARY).start().unwrap());

fn try_run_on(engine: &Engine, limits: Limits, source: &str) -> Result<Draft, draftrun::Error> {
    let workspace = Workspace::in_memory([("a.txt", "hi")])?;
    Sandbox::builder(engine.clone()).limits(limits).build()?.run(&workspace, source)
}

fn run_with(limits: Limits, source: &str) -> Draft {
    try_run_on(&ENGINE, limits, source).unwrap()
}

fn run(source: &str) -> Draft {
    run_with(Limits::default().with_time(Duration::from_secs(120)), source)
}

fn run_in_64_mib(source: &str) -> Draft {
    run_with(Limits::default().with(Limit::Memory, 64 << 20), source)
}

/// The limit that ended the run, or else what did.
fn stopped_by(draft: &Draft) -> String {
    match (draft.limit(), draft.error()) {
        (Some(exceeded), _) => exceeded.name.to_string(),
        (_, Some(error)) if error.class == "RecursionError" => "recursion".into(),
        (_, error) => format!("{:?} {error:?}", draft.status()),
    }
}

#[track_caller]
fn assert_prints(draft: &Draft, expected: &str) {
    assert_eq!((draft.status(), &*draft.stdout()), (Status::Ok, expected), "{}", stopped_by(draft));
}

/// Each case must match CPython's recorded result on the worker, and give the same draft in process.
fn check_corpus(folder: &str, start: Start) {
    let in_process = Engine::in_process();
    let mut failures = Vec::new();
    for case in corpus::cases(folder) {
        let ours = case.run(start, &ENGINE);
        failures.extend(case.difference(&ours));
        if !case.needs_worker() {
            let theirs = case.run(start, &in_process);
            let [ours, theirs] = [&ours, &theirs].map(|(recorded, draft)| {
                // `unittest` reports how long it took.
                let stderr = draft.stderr().replace(|letter: char| letter.is_ascii_digit(), "");
                (recorded, draft.digest(), draft.status(), draft.verdict(), draft.denials(), stderr)
            });
            if ours != theirs {
                failures.push(format!("{} differs:\nworker     {ours:?}\nin process {theirs:?}", case.name()));
            }
        }
    }
    assert!(failures.is_empty(), "{} failures in {folder}:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn everyday_scripts_give_the_same_drafts_on_both_engines() {
    check_corpus("work", Start::Fixture);
}

#[test]
fn file_semantics_are_the_same_on_both_engines() {
    check_corpus("posix", Start::Empty);
}

#[test]
fn the_corrections_to_rustpython_hold_on_both_engines() {
    check_corpus("interpreter", Start::Empty);
}

#[test]
fn each_runaway_script_is_stopped_by_a_limit_that_it_names() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/runaway");
    let mut cases = 0;
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let source = fs::read_to_string(&path).unwrap();
        let first_line = source.lines().next().unwrap();
        let accepted: Vec<_> = first_line.strip_prefix("# stops: ").unwrap().split(',').collect();
        let seconds = if accepted.contains(&"time") { 1 } else { 120 };
        let draft = run_with(Limits::tight().with_time(Duration::from_secs(seconds)), &source);
        assert!(accepted.contains(&&*stopped_by(&draft)), "{}: {}", path.display(), stopped_by(&draft));
        assert_eq!(draft.verdict(), Verdict::Deny, "{}", path.display());
        cases += 1;
    }
    assert!(cases >= 22);
}

#[test]
fn the_native_stack_follows_the_recursion_limit() {
    let nested = "import json, pickle\nrows = []\nfor n in range(100_000): rows = [rows, n]";
    let cached = "
import functools, sys
sys.setrecursionlimit(10_000)
@functools.cache
def depth(n): return n and 1 + depth(n - 1)
print(depth(9_000))";
    let limits = Limits::default().with_time(Duration::from_secs(120));
    for engine in [&*ENGINE, &Engine::in_process()] {
        for function in ["repr", "json.dumps", "pickle.dumps"] {
            let draft = try_run_on(engine, limits.clone(), &format!("{nested}\n{function}(rows)")).unwrap();
            assert_eq!(stopped_by(&draft), "recursion", "{function}");
        }
        assert_prints(&try_run_on(engine, limits.clone().with(Limit::Recursion, 10_000), cached).unwrap(), "9000\n");
    }
}

#[test]
fn a_script_of_3_mib_runs() {
    let line = format!("total += len('{}')\n", "x".repeat(1000));
    let source = format!("total = 0\n{}total", line.repeat(3100));
    assert!(source.len() > 3 << 20);
    assert_eq!(run(&source).value(), &Value::Int(3_100_000));
}

#[test]
fn running_out_of_memory_cannot_be_caught() {
    let attempts = [
        "bytearray(100_000_000)",
        "[0] * 10**12",
        "'x' * 10**10",
        "1 << 10**10",
        "[str(n) * 1000 for n in range(10**9)]",
        "import zlib; zlib.decompress(zlib.compress(bytes(20_000_000), 1), bufsize=1) * 4",
        "import threading; t = threading.Thread(target=bytearray, args=[10**9]); t.start(); t.join()",
    ];
    for attempt in attempts {
        let source = format!("print('before')\ntry:\n    {attempt}\nexcept BaseException:\n    pass\nprint('after')");
        let draft = run_in_64_mib(&source);
        assert_eq!((&*stopped_by(&draft), &*draft.stdout()), ("memory", "before\n"), "{attempt}");
        let exceeded = draft.limit().unwrap();
        assert!(exceeded.limit == 64 << 20 && exceeded.attempted > exceeded.limit);
    }
}

#[test]
fn memory_that_is_freed_can_be_used_again() {
    assert_prints(&run_in_64_mib("for _ in range(8):\n    size = len(bytearray(48 << 20))\nprint(size >> 20)"), "48\n");
}

#[test]
fn threads_do_not_eat_the_memory_limit() {
    let source = "
import pathlib, threading
barrier, texts = threading.Barrier(48), []
def read():
    barrier.wait()
    texts.append(pathlib.Path('a.txt').read_text())
threads = [threading.Thread(target=read) for _ in range(48)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(texts == ['hi'] * 48)";
    assert_prints(&run_in_64_mib(source), "True\n");
}

#[test]
fn a_native_stack_overflow_gives_a_denied_draft_with_the_output_so_far() {
    let prelude = "
import itertools, threading
parts = []
parts.append(itertools.chain.from_iterable(parts))
print('so far')";
    for overflow in ["next(parts[0])", "threading.Thread(target=next, args=parts).start()"] {
        let draft = run(&format!("{prelude}\n{overflow}"));
        assert_eq!((draft.status(), draft.verdict(), &*draft.stdout()), (Status::Crashed, Verdict::Deny, "so far\n"));
        assert!(!draft.to_json().to_string().contains("overflowed"), "the worker's stderr is not the script's");
    }
    assert_prints(&run("print('next')"), "next\n");
}

#[test]
fn a_run_leaves_nothing_for_the_next() {
    let source = "
import builtins, json, random, uuid
assert not hasattr(json, 'mark') and not hasattr(builtins, 'mark')
json.mark = builtins.mark = True
print(random.random(), random.Random().random(), uuid.uuid4())";
    let drafts: Vec<_> = (0..5).map(|_| run(source)).collect();
    let mut numbers: Vec<_> =
        drafts.iter().flat_map(|draft| draft.stdout_bytes().split(u8::is_ascii_whitespace)).collect();
    numbers.retain(|number| !number.is_empty());
    numbers.sort();
    numbers.dedup();
    assert_eq!(numbers.len(), 15, "{}", stopped_by(&drafts[4]));
}

#[test]
fn sets_iterate_in_one_order_on_every_engine() {
    let source = "print(hash('draftrun'), list({'alpha', 'beta', 'gamma', 'delta', b'bytes', (1, 'a'), 2.5}))";
    let one_off = WorkerOptions::new().program(BINARY).one_off().start().unwrap();
    let first = run(source);
    for engine in [&*ENGINE, &one_off, &Engine::in_process()] {
        assert_prints(&try_run_on(engine, Limits::default(), source).unwrap(), &first.stdout());
    }
}

#[test]
fn a_seed_gives_the_same_numbers_on_every_engine() {
    let source =
        "import os, random, uuid\nprint(random.random(), random.Random().random(), uuid.uuid4(), os.urandom(4))";
    let printed = |engine: &Engine, seed| {
        let sandbox = Sandbox::builder(engine.clone()).seed(seed).build().unwrap();
        sandbox.run(&Workspace::in_memory([("a.txt", "hi")]).unwrap(), source).unwrap().stdout().into_owned()
    };
    let one_off = WorkerOptions::new().program(BINARY).one_off().start().unwrap();
    let first = printed(&ENGINE, 7);
    assert_ne!(printed(&ENGINE, 8), first);
    for engine in [&*ENGINE, &one_off, &Engine::in_process()] {
        assert_eq!(printed(engine, 7), first, "{engine:?}");
    }
}

#[test]
fn what_was_written_before_a_crash_is_in_the_partial_diff() {
    let source = "
import itertools, pathlib
pathlib.Path('closed.txt').write_text('closed')
log = open('flushed.txt', 'w')
print('flushed', file=log, flush=True)
parts = []
parts.append(itertools.chain.from_iterable(parts))
next(parts[0])";
    let draft = run(source);
    assert_eq!(draft.status(), Status::Crashed);
    assert_eq!(draft.read("closed.txt").unwrap().unwrap(), b"closed");
    assert_eq!(draft.read("flushed.txt").unwrap().unwrap(), b"flushed\n");
}

#[test]
fn confinement_needs_no_privilege() {
    const NOBODY: u32 = 65534;
    let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    // That user may have no way into the folder that holds the binary.
    let binary = fs::File::open(BINARY).unwrap();
    let report = |args: &[&str]| -> serde_json::Value {
        let mut command = Command::new(format!("/proc/self/fd/{}", binary.as_raw_fd()));
        command.args(args).arg("--json").current_dir(&folder).env("DRAFTRUN_STATE_DIR", state.path());
        if rustix::process::geteuid().is_root() {
            [&folder, &state].iter().for_each(|it| chown(it, Some(NOBODY), Some(NOBODY)).unwrap());
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    };
    assert_eq!(report(&["doctor"])["confined"], true);
    assert_eq!(report(&["run", "-c", "open('a.txt', 'w').write('hi')"])["changes"][0]["path"], "a.txt");
    assert_eq!(report(&["run", "-c", "bytearray(1 << 40)"])["limit"]["name"], "memory");
}

#[test]
fn a_one_off_engine_imports_less_and_can_run_again() {
    let engine = WorkerOptions::new().program(BINARY).one_off().start().unwrap();
    for _ in 0..2 {
        let draft = try_run_on(&engine, Limits::default(), "import sys\nprint('json' in sys.modules)").unwrap();
        assert_prints(&draft, "False\n");
    }
}

#[test]
fn a_missing_or_mismatched_worker_is_a_clear_error() {
    let folder = tempfile::tempdir().unwrap();
    let older = folder.path().join("older");
    // A file that this process wrote could still be open in a child that another test is forking.
    let script = "#!/bin/sh\necho 'draftrun worker 0.0.1' >&0\n";
    assert!(
        Command::new("sh").args(["-c", r#"printf %s "$1" > "$0""#]).arg(&older).arg(script).status().unwrap().success()
    );
    fs::set_permissions(&older, fs::Permissions::from_mode(0o755)).unwrap();

    let options = WorkerOptions::new;
    for (options, expected) in [
        (options(), "serve_if_worker"),
        (options().program("draftrun-that-is-not-installed"), "cannot find the worker"),
        (options().program(folder.path().join("absent")), "cannot start the worker"),
        (options().program("true"), "did not answer as a draftrun worker"),
        (options().program(&older), "is version 0.0.1"),
        (options().program(BINARY).concurrency(0), "at least 1"),
    ] {
        let error = options.clone().start().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        let one_off = options.one_off().start().and_then(|engine| try_run_on(&engine, Limits::default(), "1"));
        assert_eq!(one_off.unwrap_err().to_string(), error);
    }
}

/// The state and the parent of a process.
fn status_of(pid: u32) -> Option<(String, u32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.into(), fields.next()?.parse().ok()?))
}

fn descendants(ancestor: u32) -> Vec<u32> {
    let all = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let children = all.filter(|pid| status_of(*pid).is_some_and(|(_, parent)| parent == ancestor));
    children.flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

#[test]
fn workers_die_with_their_host() {
    for signal in [Signal::KILL, Signal::TERM, Signal::INT] {
        let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut command = Command::new(BINARY);
        // Tests that run as a background job inherit an ignored SIGINT, and the host would respect that.
        // SAFETY: the closure makes one system call and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut host = command
            .args(["run", "--limit", "time=10m", "-c", "print('started', flush=True)\nwhile True: pass"])
            .current_dir(&folder)
            .env("DRAFTRUN_STATE_DIR", state.path())
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(host.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "started");
        let processes = descendants(host.id());

        // To the whole group, as a terminal sends it.
        kill_process_group(Pid::from_child(&host), signal).unwrap();
        host.wait().unwrap();
        assert_eq!(processes.len(), 2);
        let started = Instant::now();
        // Reaping the parent of a dead host is up to `init`.
        while status_of(processes[1]).is_some() || status_of(processes[0]).is_some_and(|(state, _)| state != "Z") {
            assert!(started.elapsed() < Duration::from_secs(60), "a process survived {signal:?}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
