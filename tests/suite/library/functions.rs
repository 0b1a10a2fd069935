//! Host functions.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use draftrun::testing::Harness;
use draftrun::{
    Access, CancelHandle, Context, EffectKind, EffectOrigin, EffectOutcome, Function, FunctionError, Limit, Limits,
    Script, Status, Value, Verdict,
};
use serde::Deserialize;

use super::{caught, on_both_engines};

#[derive(Deserialize)]
struct Repeat {
    text: String,
    times: Option<u8>,
}

fn with_functions(harness: Harness) -> Harness {
    let shout =
        |files: &Context, (from, to): (String, String)| files.write(to, files.read_to_string(from)?.to_uppercase());
    harness
        .function(Function::new("repeat", |_: &Context, Repeat { text, times }| {
            Ok(text.repeat(times.unwrap_or(2).into()))
        }))
        .function(Function::new("shout", shout))
        .function(Function::new("echo", |_: &Context, value: Value| Ok(value)))
        .function(Function::new("parse", |_: &Context, text: String| Ok(text.parse::<u8>()?)))
        .function(Function::new("fail", |_: &Context, class: String| Err::<(), _>(FunctionError::new(class, "no"))))
        .function(Function::new("crash", |_: &Context, ()| -> Result<(), FunctionError> { panic!("on purpose") }))
        .file("a.txt", "hi")
        .file(".env", "KEY=1")
}

#[test]
fn arguments_bind_as_in_python() {
    for harness in on_both_engines().map(with_functions) {
        harness
            .run("[repeat('a'), repeat('b', 3), repeat(times=1, text='c'), parse('7')]")
            .assert_value(("aa", "bbb", "c", 7));
        harness.run("value = {1: b'\\xff', 'big': [10**30, None, 0.5]}\necho(value) == value").assert_value(true);
    }
}

#[test]
fn errors_are_python_exceptions() {
    let cases = [
        ("repeat()", "TypeError", "text"),
        ("repeat('a', 300)", "TypeError", "times"),
        ("repeat('a', 1, 2)", "TypeError", "positional"),
        ("repeat('a', text='b')", "TypeError", "multiple values"),
        ("repeat('a', colour=1)", "TypeError", "colour"),
        ("parse('x')", "RuntimeError", "invalid digit"),
        ("fail('LookupError')", "LookupError", "no"),
        ("fail('print')", "RuntimeError", "no"),
        ("shout('missing', 'b')", "FileNotFoundError", "missing"),
    ];
    for harness in on_both_engines().map(with_functions) {
        for (call, class, part) in cases {
            let outcome = harness.run(call);
            assert!(outcome.assert_raised(class).error().unwrap().message.contains(part), "{outcome}");
        }
    }
}

#[test]
fn a_function_shares_the_scripts_files_ledger_and_log() {
    for harness in on_both_engines().map(with_functions) {
        let script = "reader = open('a.txt', 'rb', buffering=0)\nshout('a.txt', 'a.txt')\nreader.read().decode()";
        harness.run(script).assert_value("HI").assert_file("a.txt", "HI");

        let outcome = harness.run("shout('a.txt', 'b.txt')");
        let stats = outcome.stats();
        assert_eq!((stats.os_calls, stats.read_bytes, stats.write_bytes), (3, 2, 2));
        let log: Vec<_> = outcome.effects().iter().map(|effect| (effect.kind(), effect.outcome())).collect();
        assert_eq!(log, [EffectKind::Call, EffectKind::Read, EffectKind::Write].map(|kind| (kind, EffectOutcome::Ok)));
        assert!(outcome.effects().iter().all(|effect| effect.origin() == &EffectOrigin::Function("shout".into())));

        let tight = harness.limits(Limits::default().with(Limit::WriteBytes, 1));
        tight.run(caught("shout('a.txt', 'b.txt')")).assert_limit(Limit::WriteBytes).assert_unchanged();
    }
}

#[test]
fn a_function_is_under_the_scripts_policy() {
    for harness in on_both_engines().map(with_functions) {
        let outcome = harness.run(caught("shout('.env', 'b.txt')"));
        outcome.assert_value("PermissionError").assert_denied(Access::Read, ".env").assert_verdict(Verdict::Deny);
    }
}

#[test]
fn a_panic_ends_only_its_run() {
    for harness in on_both_engines().map(with_functions) {
        let outcome = harness.run(format!("print('before', flush=True)\n{}", caught("crash()")));
        assert_eq!(outcome.assert_stdout("before\n").status(), Status::Crashed);
        assert!(outcome.error().unwrap().message.contains("on purpose"), "{outcome}");
        harness.run("repeat('a')").assert_value("aa");
    }
}

#[test]
fn a_function_that_outlives_its_run_can_do_nothing_more() {
    for harness in on_both_engines() {
        let ((resume, wait), (report, outcome), cancel) = (mpsc::channel(), mpsc::channel(), CancelHandle::new());
        let (wait, canceller) = (Mutex::new(wait), cancel.clone());
        let hang = Function::new("hang", move |files: &Context, ()| {
            canceller.cancel();
            let () = wait.lock().unwrap().recv().unwrap();
            report.send((files.time_left(), files.write("late", "").is_err())).unwrap();
            Ok(())
        });
        harness.function(hang).run(Script::new("hang()").cancel(cancel)).assert_raised("KeyboardInterrupt");
        resume.send(()).unwrap();
        assert_eq!(outcome.recv().unwrap(), (Duration::ZERO, true));
    }
}
