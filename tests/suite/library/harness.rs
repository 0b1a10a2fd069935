//! The harness's assertions can fail, and then show the run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use draftrun::testing::{Harness, Outcome};
use draftrun::{Access, ChangeKind, EffectKind, Limit, Verdict};

#[test]
fn each_assertion_fails_with_the_difference_and_the_whole_run() {
    let outcome = Harness::new().file("a", "old\n").run("vsh_write('a', 'new\\n'); print('hello'); 1 / 0");
    type Assertion = fn(&Outcome) -> &Outcome;
    let cases: [(Assertion, &str); 14] = [
        (|run| run.assert_ok(), "expected: Ok\n  actual: Raised"),
        (|run| run.assert_allowed(), "expected: Allow\n  actual: Deny"),
        (|run| run.assert_verdict(Verdict::Review), "expected: Review"),
        (|run| run.assert_reason("delete"), "no reason has the code delete"),
        (|run| run.assert_denied(Access::Read, "a"), "read of a was not denied"),
        (|run| run.assert_raised("KeyError"), "ZeroDivisionError"),
        (|run| run.assert_limit(Limit::Time), "actual: None"),
        (|run| run.assert_stdout("bye"), r#"actual: "hello\n""#),
        (|run| run.assert_value(1), "expected: 1\n  actual: null"),
        (|run| run.assert_file("a", "other"), "a differs"),
        (|run| run.assert_absent("a"), "a differs"),
        (|run| run.assert_changes([("a", ChangeKind::Create)]), r#"actual: [("a", Modify)]"#),
        (|run| run.assert_effect(EffectKind::Read, "a"), "no read of a"),
        (|run| run.assert_no_effect(EffectKind::Write, "a"), "a write of a"),
    ];
    for (assertion, part) in cases {
        let panic = catch_unwind(AssertUnwindSafe(|| assertion(&outcome))).expect_err(part);
        let message = panic.downcast_ref::<String>().unwrap();
        for part in [part, "stdout:\n  hello\n", "  -old\n  +new\n", "script_failed"] {
            assert!(message.contains(part), "{part:?} is not in {message}");
        }
    }
}

#[test]
fn each_run_starts_from_the_same_files_clock_and_seed() {
    let harness = Harness::new().file("log", "");
    let script = "import random, time\nvsh_write('log', f'{random.random()} {time.gmtime().tm_year}', append=True)";
    let first = harness.run(script);
    first.workspace().commit(first.approved().unwrap()).unwrap();
    let written = first.workspace().read("log").unwrap().unwrap();
    assert!(written.ends_with(b" 2025"));
    harness.run(script).assert_file("log", written);
}
