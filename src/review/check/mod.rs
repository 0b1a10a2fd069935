//! Running a project's tests on a draft.

mod detect;
mod junit;
mod recipe;
mod scratch;
mod snapshot;
mod tally;
mod toolchain;

use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Instant;

use draftrun_policy::{Check, Recipe};

use self::junit::Report;
use self::recipe::Job;
use self::scratch::Scratch;
use self::snapshot::Snapshot;
use self::tally::Tally;
use super::confine::{self, Bounds, Guard, StartError};
use super::process::{self, End, Stream, Tail, Watcher};
use super::slots::Slots;
use crate::draft::relative;
use crate::{CancelHandle, CheckResult, CheckStatus, Draft, Error, TestCounts};

/// Each check is a build that uses every core.
static SLOTS: Slots = Slots::new(2);

/// The real places that a check must not reach.
pub(crate) struct Surroundings<'a> {
    pub folder: Option<&'a Path>,
    pub state_dir: Option<&'a Path>,
}

impl Surroundings<'_> {
    fn holes(&self) -> Vec<&Path> {
        self.folder.into_iter().chain(self.state_dir).collect()
    }
}

/// Why a command did not run to an end of its own.
enum Halt {
    Status(CheckStatus, String),
    Cancelled,
}

impl Halt {
    fn unavailable(why: impl ToString) -> Self {
        Self::Status(CheckStatus::Unavailable, why.to_string())
    }

    fn blocked(error: std::io::Error) -> Self {
        Self::Status(CheckStatus::Blocked, format!("it cannot be confined here: {error}"))
    }
}

/// Says why, if the check would find nothing to run.
pub(super) fn is_detectable(check: &Check, draft: &Draft) -> Result<(), String> {
    recipe::jobs(check, draft).map(drop)
}

/// Gives at least one result, unless it is cancelled.
pub(crate) fn run_check(
    check: &Check,
    draft: &Draft,
    surroundings: &Surroundings<'_>,
    cancel: &CancelHandle,
) -> Result<Vec<CheckResult>, Error> {
    let _slot = SLOTS.take(cancel).ok_or(Error::Cancelled)?;
    let jobs = match recipe::jobs(check, draft) {
        Ok(jobs) => jobs,
        Err(why) => return Ok(vec![CheckResult { detail: Some(why), ..not_started(check, check.recipe) }]),
    };
    let run = |job: Job| {
        let started = Instant::now();
        let mut result = CheckResult { command: job.command.clone(), ..not_started(check, job.recipe) };
        match attempt(&job, draft, surroundings, cancel, &mut result) {
            Ok(()) => {}
            Err(Halt::Status(status, detail)) if !cancel.is_cancelled() => {
                (result.status, result.detail) = (status, Some(detail));
            }
            Err(_) => return Err(Error::Cancelled),
        }
        result.duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Ok(result)
    };
    jobs.into_iter().map(run).collect()
}

fn not_started(check: &Check, recipe: Option<Recipe>) -> CheckResult {
    CheckResult {
        id: check.id.clone(),
        recipe,
        command: Vec::new(),
        status: CheckStatus::Unavailable,
        detail: None,
        exit_code: None,
        tests: TestCounts::default(),
        failures: Vec::new(),
        output_tail: String::new(),
        duration_ms: 0,
    }
}

/// Fills in `result` as far as the command gets.
fn attempt(
    job: &Job<'_>,
    draft: &Draft,
    surroundings: &Surroundings<'_>,
    cancel: &CancelHandle,
    result: &mut CheckResult,
) -> Result<(), Halt> {
    let check = job.check;
    confine::ensure_available().map_err(Halt::blocked)?;
    let scratch = Scratch::new().map_err(|error| Halt::unavailable(format!("no scratch directory: {error}")))?;
    let launch = toolchain::prepare(job, &scratch, surroundings, cancel).map_err(Halt::unavailable)?;

    // A report is fresh because no old one is copied.
    let report = check.junit.as_ref().and_then(|path| relative(&Path::new(&check.directory).join(path)).ok());
    let mut omitted: Vec<_> = report.iter().cloned().collect();
    for place in surroundings.state_dir.into_iter().chain([scratch.root()]) {
        omitted.extend(surroundings.folder.and_then(|folder| relative(place.strip_prefix(folder).ok()?).ok()));
    }
    Snapshot::after(draft).copy_to(&scratch.copy(), check, &omitted, cancel).map_err(Halt::unavailable)?;
    if !scratch.copy().join(&check.directory).is_dir() {
        return Err(Halt::unavailable(format!("{} is left out of the copy", check.directory)));
    }

    let holes = surroundings.holes();
    let bounds = Bounds { scratch: scratch.root(), readable: &launch.readable, holes: &holes, check };
    let (running, guard) = confine::start(launch.command, &bounds).map_err(|error| match error {
        StartError::Unconfined(error) => Halt::blocked(error),
        StartError::Program(error) => Halt::unavailable(format!("{} could not be started: {error}", job.program())),
    })?;
    let mut watch = Watch { guard, tail: Tail::default(), tally: Tally::new(job.recipe) };
    let end = running.finish(check.timeout, cancel, &mut watch).map_err(Halt::unavailable)?;
    (result.tests, result.failures) = watch.tally.finish();
    result.output_tail = tally::without_colour(&watch.tail.text());
    match end {
        End::Exited(status) => {
            conclude(status, Report::find(&scratch, report.as_ref()), result);
            Ok(())
        }
        End::TimedOut => {
            let detail = format!("it did not finish within {}", humantime::format_duration(check.timeout));
            Err(Halt::Status(CheckStatus::Timeout, detail))
        }
        End::Stopped(why) => Err(Halt::Status(CheckStatus::Failed, why)),
        End::Cancelled => Err(Halt::Cancelled),
    }
}

fn conclude(status: ExitStatus, report: Result<Option<Report>, String>, result: &mut CheckResult) {
    use CheckStatus::{Failed, Passed, Unavailable, Unverified};
    result.exit_code = status.code();
    let is_python = matches!(result.recipe, Some(Recipe::Pytest | Recipe::Unittest));
    let is_pytest = result.recipe == Some(Recipe::Pytest);
    // pytest writes a report of the tests so far when it is interrupted, and then exits with 2, 3 or 4.
    let was_cut_short = status.code().is_none_or(|code| is_pytest && (2..=4).contains(&code));
    let found_no_tests = is_python && status.code() == Some(5);
    let (has_report, damage) = match report {
        Ok(Some(report)) => {
            result.tests = report.tests;
            if report.tests.failed > 0 {
                result.failures = report.failures;
            }
            (true, None)
        }
        other => (false, other.err()),
    };
    let ended = Some(format!("it ended with {}", process::describe(status)));
    let is_pytest_missing = result.output_tail.lines().eq(result.output_tail.lines().take(1))
        && result.output_tail.trim_end().ends_with(": No module named pytest");
    (result.status, result.detail) = match result.tests {
        TestCounts { failed: 1.., .. } => (Failed, None),
        _ if is_pytest_missing => (Unavailable, Some("pytest is not installed".into())),
        TestCounts { passed: 1.., .. } if has_report && !was_cut_short => (Passed, ended.filter(|_| !status.success())),
        _ if !status.success() && !found_no_tests => (Failed, ended),
        _ if damage.is_some() => (Unverified, damage),
        TestCounts { passed: 0, .. } => (Unverified, Some("no test is known to have run".into())),
        _ if status.success() => (Passed, None),
        _ => (Failed, ended),
    };
    if result.status == Passed {
        result.failures.clear();
    }
}

struct Watch {
    guard: Guard,
    tail: Tail,
    tally: Tally,
}

impl Watcher for Watch {
    fn output(&mut self, _: Stream, bytes: &[u8]) -> ControlFlow<String> {
        self.tail.push(bytes);
        self.tally.push(bytes);
        ControlFlow::Continue(())
    }

    fn tick(&mut self) -> ControlFlow<String> {
        self.guard.tick()
    }

    fn wakes_on(&self) -> Option<BorrowedFd<'_>> {
        Some(self.guard.wakes_on())
    }
}
