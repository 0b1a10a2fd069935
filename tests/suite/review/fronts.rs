//! What one process's gates and checks said is shown by the next, at the command line and over MCP.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use super::{EDIT, Project};

const POLICY: &str = r#"
[[gates]]
id = "judge"
command = ["sh", "./judge.sh"]

[[checks]]
id = "own"
command = ["sh", "-c", "echo 'test adds ... FAILED'; echo 'test result: FAILED. 2 passed; 1 failed'; exit 101"]
"#;

fn draftrun(project: &Project, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_draftrun"));
    command.args(arguments).current_dir(project.folder()).env("DRAFTRUN_STATE_DIR", project.beside("state"));
    command.env("NO_COLOR", "1");
    command
}

fn show_over_mcp(project: &Project, id: &str) -> Json {
    let mut server = draftrun(project, &["mcp", "--policy", "../policy.toml"]);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut requests = server.stdin.take().unwrap();
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |id: u8, method: &str, params: Json| {
        writeln!(requests, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).unwrap();
        serde_json::from_str::<Json>(&replies.next().unwrap().unwrap()).unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    ask(1, "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}));
    let mut reply = ask(2, "tools/call", json!({"name": "show", "arguments": {"id": id}}));
    drop(requests);
    server.wait().unwrap();
    reply["result"]["structuredContent"].take()
}

#[test]
fn the_command_line_and_the_mcp_server_show_stored_results() {
    let project = Project::new(&[]);
    fs::write(project.beside("policy.toml"), POLICY).unwrap();
    let answer = r#"{"verdict": "abstain", "score": 0.25, "reason": "unsure", "evidence": ["line 1"]}"#;
    fs::write(project.beside("judge.sh"), format!("echo '{answer}'")).unwrap();
    let run = |arguments: &[&str], status| {
        let output = draftrun(&project, arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let made = run(&["run", "-c", EDIT, "--policy", "../policy.toml", "--commit", "--json"], 121);
    let made: Json = serde_json::from_str(&made).unwrap();
    let id = made["id"].as_str().unwrap();
    run(&["check", id], 122);

    let text = run(&["show", id], 0);
    for part in ["abstain (score 0.25): unsure", "line 1", "failed (2 passed, 1 failed, 0 skipped)", "adds ... FAILED"]
    {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
    let gate = json!({"id": "judge", "verdict": "abstain", "score": 0.25, "reason": "unsure", "evidence": ["line 1"]});
    for shown in [serde_json::from_str(&run(&["show", id, "--json"], 0)).unwrap(), show_over_mcp(&project, id)] {
        assert_eq!((&shown["verdict"], &shown["gates"][0]), (&json!("review"), &gate), "{shown}");
        assert_eq!(shown["checks"][0]["tests"], json!({"passed": 2, "failed": 1, "skipped": 0}));
        assert_eq!(shown["checks"][0]["failures"], json!(["test adds ... FAILED"]));
    }
    assert!(!project.folder().join("new.txt").exists());
}
