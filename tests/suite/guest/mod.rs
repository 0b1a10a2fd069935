//! What a script sees of the interpreter, mostly on the in-process engine.

mod cost;
mod endings;
mod engine;
mod hints;
mod host_routes;
mod os_module;
mod repeatable;
mod source;
mod threads;

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use draftrun::testing::{Harness, Outcome};
use draftrun::{Engine, Limits, Script};

/// Spares a boot where a test changes nothing in the interpreter.
static WARM: LazyLock<Engine> = LazyLock::new(Engine::in_process_with_reuse);

/// Generous, since tests share the machine.
fn patient() -> Limits {
    Limits::default().with_time(Duration::from_secs(300))
}

fn on(engine: &Engine) -> Harness {
    Harness::with_engine(engine.clone()).limits(patient())
}

#[cfg(feature = "cli")]
fn worker() -> Engine {
    draftrun::WorkerOptions::new().program(env!("CARGO_BIN_EXE_draftrun")).start().unwrap()
}

fn fresh() -> Harness {
    on(&Engine::in_process())
}

#[track_caller]
fn run(script: impl Into<Script>) -> Outcome {
    fresh().run(script)
}

/// For a test that looks at the whole process. Runs `body` in a copy of this test, and returns all that it printed.
///
/// The copy has a time zone, an environment and a stdin that no script may see.
fn in_own_process(body: impl FnOnce()) -> Option<String> {
    const MARK: &str = "DRAFTRUN_TEST_COPY";
    if std::env::var_os(MARK).is_some() {
        body();
        return None;
    }
    // Filled first, since the copy may exit without reading it.
    let (input, mut feed) = std::io::pipe().unwrap();
    feed.write_all(b"the host's input\n").unwrap();
    drop(feed);
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .envs([(MARK, "1"), ("TZ", "JST-9"), ("PYTHONPATH", "/of/the/host"), ("RUSTPYTHONPATH", "/of/the/host")])
        .stdin(input)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    Some(printed)
}

/// A number from `/proc/self/status`, such as `Threads` or `VmRSS` (in KiB).
fn process_status(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "never true: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
