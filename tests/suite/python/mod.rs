//! Ordinary Python gives CPython's results.

mod growth;
mod library;
mod manual;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::sync::LazyLock;
use std::time::Duration;

use draftrun::testing::Harness;
use draftrun::{Engine, Limits, WorkerOptions};

use crate::corpus::{self, Start};

static WORKER: LazyLock<Engine> =
    LazyLock::new(|| WorkerOptions::new().program(env!("CARGO_BIN_EXE_draftrun")).start().unwrap());

/// The time limit is generous, since tests share the machine.
fn generous() -> Limits {
    Limits::default().with_time(Duration::from_secs(300))
}

fn worker() -> Harness {
    Harness::with_engine(WORKER.clone()).limits(generous())
}

#[test]
fn faults_of_the_interpreter_are_corrected() {
    corpus::check("interpreter", Start::Empty, &WORKER);
}

#[test]
fn a_pasted_character_in_the_script_is_named() {
    let outcome = worker().run("x = 1\ny\u{a0}= 2");
    assert!(outcome.assert_raised("SyntaxError").stderr().contains("invalid non-printable character U+00A0"));
}
