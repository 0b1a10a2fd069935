//! Asking gates about a draft.

use std::error::Error as StdError;
use std::io::{BufWriter, Seek};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, panic, thread};

use draftrun_policy::GateCommand;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::process::{self, End, Reply, Running};
use super::slots::Slots;
use super::{GateAnswer, clipped};
use crate::draft::{Findings, PlannedGate};
use crate::{CancelHandle, Draft, Error, GateResult, GateVerdict};

static SLOTS: Slots = Slots::new(8);

/// The gates that are Rust objects, by the token that drafts know them by.
static HOSTED: Mutex<Vec<(String, Weak<dyn Gate>)>> = Mutex::new(Vec::new());

const PASSED_ENVIRONMENT: [&str; 6] = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR"];

/// A judge of drafts that runs in the host's process. A closure from `&Draft` to [`GateAnswer`] is one.
///
/// ```
/// use draftrun::{Draft, GateAnswer, Reviewers};
///
/// let reviewers = Reviewers::new().gate("small", |draft: &Draft| match draft.changes().len() {
///     0..=20 => GateAnswer::pass(),
///     count => GateAnswer::fail(format!("{count} paths are too many for one change")),
/// })?;
/// # Ok::<(), draftrun::Error>(())
/// ```
pub trait Gate: Send + Sync {
    /// Judges a draft, on a thread of its own. If it panics, the gate abstains.
    fn judge(&self, draft: &Draft) -> GateAnswer;

    /// Whether its `pass` stands in for a person's review. By default it does not.
    fn clears_review(&self) -> bool {
        false
    }

    /// After this long it abstains. Its thread cannot be stopped, and is left to finish.
    fn timeout(&self) -> Duration {
        GateCommand::DEFAULT_TIMEOUT
    }
}

impl<F: Fn(&Draft) -> GateAnswer + Send + Sync> Gate for F {
    fn judge(&self, draft: &Draft) -> GateAnswer {
        self(draft)
    }
}

/// Returns a token that names no other gate, in this process or another.
pub(super) fn register(gate: &Arc<dyn Gate>) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let identity = format!("{} {now} {:p}", std::process::id(), Arc::as_ptr(gate));
    let token = blake3::hash(identity.as_bytes()).to_hex()[..32].to_owned();
    let mut hosted = HOSTED.lock().unwrap_or_else(PoisonError::into_inner);
    hosted.retain(|(_, gate)| gate.strong_count() > 0);
    hosted.push((token.clone(), Arc::downgrade(gate)));
    token
}

/// Runs the gates that have no result, side by side. Only cancelling is an error.
pub(crate) fn run_gates(plan: &Findings, draft: &Draft, cancel: &CancelHandle) -> Result<Vec<GateResult>, Error> {
    let request = LazyLock::new(|| Request::new(draft));
    let run = |gate: &PlannedGate| {
        let _slot = SLOTS.take(cancel)?;
        let answer = match (gate, gate_file_changed(gate, draft)) {
            (PlannedGate::Hosted { token, .. }, _) => ask_object(token, draft, cancel),
            (PlannedGate::Command(command), changed) => match &*request {
                Ok(request) => ask_program(command, request, cancel).map(|answer| match changed {
                    Some(path) if answer.verdict() == GateVerdict::Pass => {
                        GateAnswer::abstain(format!("the draft changes the gate's own file, {}", path.display()))
                    }
                    _ => answer,
                }),
                Err(error) => Err(format!("the patch could not be made: {error}").into()),
            },
        };
        (!cancel.is_cancelled()).then(|| answer.unwrap_or_else(|cause| GateAnswer::abstain(cause.to_string())))
    };
    thread::scope(|scope| {
        let start = |gate| (gate, thread::Builder::new().spawn_scoped(scope, move || run(gate)));
        let started: Vec<_> = plan.gates_to_run().map(start).collect();
        let results = started.into_iter().map(|(gate, thread)| {
            let answer = match thread {
                Ok(thread) => thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)),
                Err(error) => Some(GateAnswer::abstain(format!("it could not be started: {error}"))),
            };
            Ok(answer.ok_or(Error::Cancelled)?.into_result(gate.id()))
        });
        results.collect()
    })
}

/// A file on the gate's command line that the draft changes. Unreviewed, that would switch the gate off.
fn gate_file_changed<'a>(gate: &PlannedGate, draft: &'a Draft) -> Option<&'a Path> {
    let (PlannedGate::Command(gate), Some(folder)) = (gate, draft.record().tree.path()) else { return None };
    let files = gate.command.iter().filter_map(|argument| fs::canonicalize(directory(gate).join(argument)).ok());
    let files: Vec<PathBuf> = files.filter_map(|file| Some(file.strip_prefix(folder).ok()?.to_owned())).collect();
    draft.changes().iter().map(|change| change.path()).find(|path| files.iter().any(|file| file == path))
}

fn directory(gate: &GateCommand) -> &Path {
    gate.directory.as_deref().unwrap_or(Path::new("."))
}

/// The error is the cause of an abstention.
type Asked = Result<GateAnswer, Box<dyn StdError>>;

fn timed_out(timeout: Duration) -> Asked {
    Err(format!("it gave no answer within {}", humantime::format_duration(timeout)).into())
}

fn ask_object(token: &str, draft: &Draft, cancel: &CancelHandle) -> Asked {
    let hosted = HOSTED.lock().unwrap_or_else(PoisonError::into_inner);
    let gate = hosted.iter().find(|(known, _)| known == token).and_then(|(_, gate)| gate.upgrade());
    drop(hosted);
    let gate = gate.ok_or("it is part of the program that made the draft, and is not available here")?;
    let (timeout, started, draft) = (gate.timeout(), Instant::now(), draft.clone());
    let (sender, answers) = mpsc::channel();
    thread::Builder::new().name("draftrun-gate".into()).spawn(move || sender.send(gate.judge(&draft)).is_ok())?;
    loop {
        match answers.recv_timeout(CancelHandle::POLL) {
            Ok(answer) => return Ok(answer),
            Err(RecvTimeoutError::Disconnected) => return Err("it panicked".into()),
            Err(_) if cancel.is_cancelled() || started.elapsed() >= timeout => return timed_out(timeout),
            Err(_) => {}
        }
    }
}

/// What every gate is told.
#[derive(Serialize)]
struct Request {
    format: u32,
    draft_id: String,
    digest: String,
    verdict: Json,
    reasons: Json,
    changes: Json,
    script: String,
    earlier_scripts: Vec<String>,
    candidate: String,
}

impl Request {
    fn new(draft: &Draft) -> Result<Self, Error> {
        let mut json = draft.to_json();
        let mut scripts: Vec<_> =
            draft.programs().map(|(_, text)| String::from_utf8_lossy(text).into_owned()).collect();
        let candidate = String::from_utf8(draft.patch_bytes()?);
        Ok(Self {
            format: 1,
            draft_id: draft.id().to_owned(),
            digest: draft.digest().to_owned(),
            verdict: json!(draft.verdict()),
            reasons: json["reasons"].take(),
            changes: json["changes"].take(),
            script: scripts.pop().unwrap_or_default(),
            earlier_scripts: scripts,
            candidate: candidate.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        })
    }

    /// An unnamed file and not a pipe, so that nothing waits on a gate that does not read.
    fn to_file(&self, gate_id: &str) -> std::io::Result<fs::File> {
        #[derive(Serialize)]
        struct Addressed<'a> {
            gate_id: &'a str,
            #[serde(flatten)]
            request: &'a Request,
        }
        let mut writer = BufWriter::new(tempfile::tempfile()?);
        serde_json::to_writer(&mut writer, &Addressed { gate_id, request: self })?;
        std::io::Write::write_all(&mut writer, b"\n")?;
        writer.rewind()?;
        Ok(writer.into_inner()?)
    }
}

fn ask_program(gate: &GateCommand, request: &Request, cancel: &CancelHandle) -> Asked {
    let (name, arguments) = gate.command.split_first().ok_or("it has no command")?;
    let program = if name.contains('/') { directory(gate).join(name) } else { name.into() };
    let mut command = process::command(program, &PASSED_ENVIRONMENT);
    process::add_environment(&mut command, &gate.env);
    let input = request.to_file(&gate.id).map_err(|error| format!("its input could not be written: {error}"))?;
    command.args(arguments).current_dir(directory(gate)).stdin(input);
    let running = Running::start(command).map_err(|error| format!("{name} could not be started: {error}"))?;
    let mut reply = Reply::default();
    let status = match running.finish(gate.timeout, cancel, &mut reply)? {
        End::Exited(status) => status,
        End::Stopped(why) => return Err(why.into()),
        End::TimedOut | End::Cancelled => return timed_out(gate.timeout),
    };
    let cause = match GateAnswer::parse(&reply.out) {
        // Scanners often exit with 1 when they find something, and an objection is safe to believe.
        Ok(answer) if status.success() || (status.code().is_some() && answer.verdict() == GateVerdict::Fail) => {
            return Ok(answer);
        }
        Err(malformed) if status.success() => malformed,
        _ => format!("it ended with {}", process::describe(status)),
    };
    Err(match reply.err.text().lines().rfind(|line| !line.trim().is_empty()) {
        Some(line) => format!("{cause}: {}", clipped(line.trim(), 300)).into(),
        None => cause.into(),
    })
}
