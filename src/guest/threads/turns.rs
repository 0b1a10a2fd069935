//! Lets a script's threads run one at a time.
//!
//! RustPython has no global interpreter lock, so an unguarded `total += n` on two threads
//! loses updates that CPython keeps. Here a thread runs until it waits, or comes to a call
//! at which CPython could switch too.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

use rustpython_vm::{PyResult, VirtualMachine};

use crate::guest::run::{Run, halt, lock};
use crate::guest::stop::NAP;

/// How long a thread keeps its turn though it could pass it on. CPython's is the same.
const SLICE: Duration = Duration::from_millis(5);

/// A thread that only computes cannot be interrupted, and may be waiting for another to set a flag.
/// After this long the next thread runs beside it.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Turns(Mutex<State>);

struct State {
    holder: Option<ThreadId>,
    since: Instant,
    waiting: VecDeque<Thread>,
}

impl Default for Turns {
    /// The calling thread has the first turn.
    fn default() -> Self {
        Self(Mutex::new(State {
            holder: Some(thread::current().id()),
            since: Instant::now(),
            waiting: VecDeque::new(),
        }))
    }
}

impl Turns {
    pub fn leave(&self) {
        let mut state = lock(&self.0);
        if state.holder == Some(thread::current().id()) {
            state.holder = None;
            state.waiting.front().inspect(|next| next.unpark());
        }
    }

    /// False if the run ended first.
    fn wait(&self, run: &Run) -> bool {
        let me = thread::current();
        let mut state = lock(&self.0);
        let (mut turn_start, mut waited) = (state.since, Duration::ZERO);
        state.waiting.push_back(me.clone());
        while !run.is_over() {
            let is_next = state.waiting.front().is_some_and(|next| next.id() == me.id());
            if is_next && (state.holder.is_none() || waited > PATIENCE) {
                state.waiting.pop_front();
                (state.holder, state.since) = (Some(me.id()), Instant::now());
                return true;
            }
            drop(state);
            let parked = Instant::now();
            thread::park_timeout(NAP);
            // Any longer, and the process was suspended, so the holder did not run either.
            waited += parked.elapsed().min(NAP);
            state = lock(&self.0);
            if state.since != turn_start {
                (turn_start, waited) = (state.since, Duration::ZERO);
            }
        }
        state.waiting.retain(|other| other.id() != me.id());
        false
    }

    fn should_pass(&self) -> bool {
        let state = lock(&self.0);
        state.holder != Some(thread::current().id()) || (!state.waiting.is_empty() && state.since.elapsed() > SLICE)
    }
}

/// Waits for the calling thread's turn.
pub(super) fn take(run: &Run, vm: &VirtualMachine) -> PyResult<()> {
    if vm.allow_threads(|| run.threads.turns.wait(run)) { Ok(()) } else { Err(halt(vm)) }
}

/// Lets the other threads run while `wait` blocks.
pub(in crate::guest) fn stand_aside<T>(vm: &VirtualMachine, wait: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let run = Run::current();
    if !run.threads.are_running() {
        return wait();
    }
    run.threads.turns.leave();
    let result = wait();
    take(&run, vm).and(result)
}

/// Passes the turn on if it has been long enough. Call this only where no native lock is held.
pub(in crate::guest) fn offer_turn(vm: &VirtualMachine) -> PyResult<()> {
    let run = Run::current();
    if run.threads.are_running() && run.threads.turns.should_pass() { stand_aside(vm, || Ok(())) } else { Ok(()) }
}

/// Sleeps without the turn, for a caller that must neither raise nor unwind.
#[cfg(feature = "sqlite")]
pub(in crate::guest) fn sleep_aside(length: Duration) {
    let run = Run::current();
    rustpython_vm::vm::thread::with_current_vm(|vm| {
        vm.allow_threads(|| {
            run.threads.turns.leave();
            thread::sleep(length);
            run.threads.turns.wait(&run);
        });
    });
}
