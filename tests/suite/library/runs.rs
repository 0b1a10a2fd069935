//! Inputs, results, streamed output and cancelling.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use draftrun::{CancelHandle, Script, Status, Stream, Value, Verdict};
use serde::{Deserialize, Serialize};

use super::{on_both_engines, on_worker};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Report {
    sizes: BTreeMap<String, Vec<u32>>,
    note: Option<String>,
}

#[test]
fn inputs_are_globals_and_the_result_is_a_rust_type() {
    let report = |sizes: &[u32]| Report { sizes: [("a".into(), sizes.to_vec())].into(), note: None };
    for harness in on_both_engines() {
        let script = Script::new("report['sizes']['a'].extend(raw)\nreport");
        let outcome = harness.run(script.input("report", report(&[1])).input_value("raw", Value::Bytes(vec![255])));
        assert_eq!(outcome.assert_ok().value().deserialize::<Report>().unwrap(), report(&[1, 255]));
    }
}

#[test]
fn a_result_that_does_not_fit_names_the_field() {
    let error = on_worker().run("{'sizes': {'a': [1, -2]}}").value().deserialize::<Report>().unwrap_err();
    assert_eq!(error.field(), "sizes.a[1]");
}

#[test]
fn a_failed_run_still_gives_its_output_and_partial_diff() {
    let cases = [("1 / 0", Status::Raised, 1), ("raise SystemExit(3)", Status::Exited, 3)];
    for harness in on_both_engines() {
        for (ending, status, code) in cases {
            let outcome = harness.run(format!("print('so far'); open('a', 'w').write('x')\n{ending}"));
            outcome.assert_stdout("so far\n").assert_file("a", "x").assert_verdict(Verdict::Deny);
            assert_eq!((outcome.status(), outcome.exit_code()), (status, code));
        }
    }
}

#[test]
fn output_arrives_while_the_script_runs_and_a_cancel_ends_it() {
    for harness in on_both_engines() {
        let (cancel, seen) = (CancelHandle::new(), Arc::new(Mutex::new([Vec::new(), Vec::new()])));
        let (canceller, sink) = (cancel.clone(), Arc::clone(&seen));
        let source = "import sys\nprint('out', flush=True)\nprint('err', file=sys.stderr, flush=True)\n\
                      while True:\n    try:\n        while True: pass\n    except BaseException: pass";
        let script = Script::new(source).cancel(cancel).output(move |stream, bytes| {
            let mut seen = sink.lock().unwrap();
            seen[usize::from(stream == Stream::Stderr)].extend_from_slice(bytes);
            if seen[1] == b"err\n" {
                canceller.cancel();
            }
        });
        let outcome = harness.run(script);
        assert_eq!(outcome.assert_raised("KeyboardInterrupt").assert_stdout("out\n").exit_code(), 130);
        assert_eq!(*seen.lock().unwrap(), [b"out\n", b"err\n"]);
    }
}

#[test]
fn a_run_that_is_cancelled_beforehand_does_nothing() {
    let cancel = CancelHandle::new();
    cancel.cancel();
    on_worker().run(Script::new("print(1)").cancel(cancel)).assert_raised("KeyboardInterrupt").assert_stdout("");
}

#[test]
fn a_sink_that_panics_ends_only_its_run() {
    for harness in on_both_engines() {
        assert_eq!(harness.run(Script::new("print(1)").output(|_, _| panic!("on purpose"))).status(), Status::Crashed);
        harness.run("print(1)").assert_stdout("1\n");
    }
}
