use std::fs;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use draftrun::{
    CancelHandle, CheckOptions, Decision, Draft, Error, Gate, GateAnswer, GateCommand, GateVerdict, Reviewers, Script,
    Verdict,
};
use serde_json::{Value, json};

use super::{EDIT, Project, assert_dies, codes};

const PASS: &str = r#"echo '{"verdict": "pass"}'"#;
const FAIL: &str = r#"echo '{"verdict": "fail", "reason": "no"}'"#;

fn gate(project: &Project, id: &str, script: &str) -> GateCommand {
    let mut gate = GateCommand::new(id, ["sh", "-c", script]);
    gate.directory = Some(project.beside(""));
    gate
}

fn reviewers(gates: impl IntoIterator<Item = GateCommand>) -> Reviewers {
    gates.into_iter().try_fold(Reviewers::new(), Reviewers::gate_command).unwrap()
}

#[test]
fn each_way_that_a_gate_can_end_has_its_outcome() {
    let table = [
        (PASS, "pass"),
        (FAIL, "fail: no"),
        (
            r#"echo '{"verdict": "abstain", "score": 0.5, "evidence": ["a", {"b": 1}]}'"#,
            "abstain (score 0.5)\n  a\n  {\"b\":1}",
        ),
        (r#"printf 'log\n{"verdict": "fail"}\n{"verdict": "pass"}\n[1]\nbye\n'"#, "pass"),
        (r#"printf '\357\273\277{\r\n "verdict": "PASS",\r\n "evidence":\r\n {}\r\n}\r\n'"#, "pass\n  {}"),
        (r#"printf %s '{"verdict": "fail", "reason": "\u001b[2J\n"}'; exit 1"#, "fail: \\x1b[2J\\n"),
        (r#"head -c 5000000 /dev/zero >&2; echo '{"verdict": "pass"}'"#, "pass"),
        (r#"echo '{"verdict": "pass"}'; echo broke >&2; exit 3"#, "abstain: it ended with exit status 3: broke"),
        (r#"echo '{"verdict": "pass"}'; kill -9 $$"#, "abstain: it ended with signal 9"),
        ("yes", "abstain: it wrote more than 1 MiB to standard output"),
        ("echo pass", "abstain: it printed no JSON object"),
        (r#"echo '{"verdict": true}'"#, r#"abstain: its verdict is not "pass", "fail" or "abstain""#),
        (r#"echo '{"verdict": "pass", "score": 7}'"#, "abstain: its score, 7, is not from 0 to 1"),
    ];
    let project = Project::new(&[]);
    let gates = table.iter().enumerate().map(|(index, (script, _))| gate(&project, &index.to_string(), script));
    let draft = project.run(&reviewers(gates.chain([GateCommand::new("gone", ["/nonexistent/gate"])])), EDIT);
    let stored = project.workspace().load(draft.id()).unwrap();
    for (index, (_, expected)) in table.iter().enumerate() {
        assert_eq!(stored.gate_results()[index].to_string(), format!("gate {index}: {expected}"));
    }
    assert!(stored.gate_results()[table.len()].to_string().contains("abstain: /nonexistent/gate could not be started"));
    assert_eq!(stored.to_json()["gates"][1]["verdict"], "fail");
}

#[test]
fn only_a_gate_that_may_clears_a_review_and_none_clears_a_deny() {
    let project = Project::new(&[("old.txt", "old")]);
    let (delete, fails) = ("vsh_remove('old.txt')", "vsh_remove('old.txt'); 1 / 0");
    let table = [
        (EDIT, vec![(PASS, false)], Verdict::Allow),
        (EDIT, vec![("true", true)], Verdict::Review),
        (delete, vec![(PASS, false)], Verdict::Review),
        (delete, vec![(PASS, true)], Verdict::Allow),
        (delete, vec![(PASS, true), ("true", false)], Verdict::Review),
        (delete, vec![(PASS, true), (FAIL, false)], Verdict::Deny),
        (fails, vec![(PASS, true)], Verdict::Deny),
    ];
    for (script, gates, expected) in table {
        let configured = gates.iter().enumerate().map(|(index, (answer, clears))| {
            let mut gate = gate(&project, &index.to_string(), answer);
            gate.clears_review = *clears;
            gate
        });
        assert_eq!(project.run(&reviewers(configured), script).verdict(), expected, "{script} {gates:?}");
    }
}

#[test]
fn a_20_mb_patch_reaches_a_gate_that_reads_and_hangs_none_that_does_not() {
    let project = Project::new(&[("old.txt", "old\n")]);
    let mut reader = gate(&project, "reader", &format!("cat /dev/stdin > input; env > env; {PASS}"));
    reader.env = vec!["SET=a=b".into(), "CARGO_PKG_NAME".into()];
    let script = "vsh_write('big.txt', ('x' * 999 + '\\n') * 20_000); vsh_remove('old.txt')";
    let draft = project.run(&reviewers([reader, gate(&project, "deaf", PASS)]), script);
    assert!(draft.gate_results().iter().map(|result| result.verdict).eq([GateVerdict::Pass; 2]));

    let input: Value = serde_json::from_slice(&fs::read(project.beside("input")).unwrap()).unwrap();
    let patch = input["candidate"].as_str().unwrap();
    assert!(patch.len() > 20_000_000 && patch.as_bytes() == draft.patch_bytes().unwrap());
    assert_eq!((&input["gate_id"], &input["script"]), (&json!("reader"), &json!(script)));
    assert_eq!(input["changes"][0], json!({"path": "big.txt", "kind": "create"}));
    assert_eq!(input["reasons"][0]["code"], "delete");
    let env = fs::read_to_string(project.beside("env")).unwrap();
    assert!(env.contains("SET=a=b\n") && env.contains("CARGO_PKG_NAME=") && !env.contains("CARGO_MANIFEST_DIR"));
}

#[test]
fn a_grandchild_that_holds_the_pipe_open_is_killed_and_not_waited_for() {
    let project = Project::new(&[]);
    let mut slow = gate(&project, "slow", "sleep 600 & echo $! > slow.pid; wait");
    slow.timeout = Duration::from_secs(3);
    let quick = gate(&project, "quick", &format!("sleep 600 & echo $! > quick.pid; {PASS}"));
    let draft = project.run(&reviewers([quick, slow]), EDIT);
    let results: Vec<_> = draft.gate_results().iter().map(ToString::to_string).collect();
    assert_eq!(results, ["gate quick: pass", "gate slow: abstain: it gave no answer within 3s"]);
    for name in ["quick.pid", "slow.pid"] {
        assert_dies(&fs::read_to_string(project.beside(name)).unwrap());
    }
}

#[test]
fn deep_evidence_does_not_make_a_draft_unreadable() {
    let project = Project::new(&[]);
    let answer = format!(r#"echo '{{"verdict": "pass", "evidence": {}{}}}'"#, "[".repeat(125), "]".repeat(125));
    let draft = project.run(&reviewers([gate(&project, "deep", &answer)]), EDIT);
    assert_eq!(project.workspace().load(draft.id()).unwrap().gate_results()[0].verdict, GateVerdict::Pass);
}

#[test]
fn a_rust_gate_can_fail_panic_or_hang() {
    struct Stuck(Mutex<mpsc::Receiver<()>>);
    impl Gate for Stuck {
        fn judge(&self, _: &Draft) -> GateAnswer {
            let _ = self.0.lock().unwrap().recv();
            GateAnswer::pass()
        }
        fn timeout(&self) -> Duration {
            Duration::from_millis(50)
        }
    }
    let (_release, stuck) = mpsc::channel();
    let reviewers = Reviewers::new()
        .gate("count", |draft: &Draft| GateAnswer::fail(format!("{} path", draft.changes().len())))
        .and_then(|gates| gates.gate("broken", |_: &Draft| -> GateAnswer { panic!("on purpose") }))
        .and_then(|gates| gates.gate("stuck", Stuck(stuck.into())))
        .unwrap();
    let draft = Project::new(&[]).run(&reviewers, EDIT);
    let results: Vec<_> = draft.gate_results().iter().map(ToString::to_string).collect();
    let stuck = "gate stuck: abstain: it gave no answer within 50ms";
    assert_eq!(results, ["gate count: fail: 1 path", "gate broken: abstain: it panicked", stuck]);
}

#[test]
fn stacking_asks_the_gates_again_even_in_a_sandbox_that_has_none() {
    let project = Project::new(&[]);
    let scanner = gate(&project, "scan", &format!("if grep -q '+secret'; then {FAIL}; else {PASS}; fi"));
    let first = project.run(&reviewers([scanner]), EDIT);
    assert_eq!(first.verdict(), Verdict::Allow);
    let first = project.workspace().load(first.id()).unwrap();
    let second = project.run(&Reviewers::new(), Script::new("vsh_write('b', 'secret')").onto(&first));
    assert_eq!((second.verdict(), codes(&second)), (Verdict::Deny, vec!["gate_failed"]));
}

#[test]
fn a_part_and_the_rest_are_each_judged_before_they_are_committed() {
    let project = Project::new(&[]);
    let pairs = gate(&project, "b-needs-a", &format!("if grep -q '+++ b/a'; then {PASS}; else {FAIL}; fi"));
    let whole = project.run(&reviewers([pairs]), "vsh_write('a', '1'); vsh_write('b', '2')");
    let workspace = project.workspace();
    let commit = |draft: Draft| {
        assert_eq!(draft.gate_results(), []);
        workspace.commit(draft.approved().unwrap())
    };
    let stored = workspace.load(whole.id()).unwrap();
    assert!(matches!(commit(stored.only(["b"]).unwrap()), Err(Error::Denied { .. })));
    assert_eq!(commit(stored.only(["a"]).unwrap()).unwrap().gate_results()[0].verdict, GateVerdict::Pass);
    assert!(matches!(commit(workspace.load(whole.id()).unwrap()), Err(Error::Denied { .. })));
    assert!(project.folder().join("a").exists() && !project.folder().join("b").exists());
}

#[test]
fn a_rust_gate_that_is_gone_abstains_and_no_earlier_approval_covers_that() {
    let project = Project::new(&[("old.txt", "old")]);
    let reviewers = Reviewers::new().gate("host", |_: &Draft| GateAnswer::pass()).unwrap();
    let whole = project.run(&reviewers, "vsh_write('a', '1'); vsh_remove('old.txt')");
    let workspace = project.workspace();
    let part = workspace.check(&whole.only(["old.txt"]).unwrap(), &CheckOptions::required()).unwrap();
    assert_eq!(part.gate_results()[0].verdict, GateVerdict::Pass);

    let Decision::Review(pending) = whole.only(["old.txt"]).unwrap().decide() else { panic!("it is a deletion") };
    drop(reviewers);
    // A gate's thread lets go of it a moment after it has answered.
    while workspace.check(&whole.only(["a"]).unwrap(), &CheckOptions::required()).unwrap().verdict() == Verdict::Allow {
    }
    assert!(matches!(workspace.commit(pending.approve("a reviewer").unwrap()), Err(Error::NeedsApproval { .. })));
}

#[test]
fn a_cancelled_gate_is_run_again_by_the_commit() {
    let project = Project::new(&[]);
    let slow = gate(&project, "slow", &format!("if mkdir started; then sleep 600; fi; {FAIL}"));
    let cancel = CancelHandle::new();
    let draft = std::thread::scope(|scope| {
        let run = scope.spawn(|| project.run(&reviewers([slow]), Script::new(EDIT).cancel(cancel.clone())));
        while !project.beside("started").exists() && !run.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        cancel.cancel();
        run.join().unwrap()
    });
    assert_eq!(draft.gate_results(), []);
    assert!(matches!(project.workspace().commit(draft.approved().unwrap()), Err(Error::Denied { .. })));
}

#[test]
fn a_gate_cannot_pass_a_change_to_its_own_file() {
    let project = Project::new(&[("gate.sh", PASS)]);
    let mut own = GateCommand::new("own", ["sh", "gate.sh"]);
    (own.directory, own.clears_review) = (Some(project.folder()), true);
    let draft = project.run(&reviewers([own]), "vsh_write('gate.sh', '#', append=True)");
    assert_eq!((draft.verdict(), codes(&draft)), (Verdict::Review, vec!["gate_abstained"]));
}
