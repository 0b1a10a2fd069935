//! Bounds the runs in progress. Callers get their turn in the order they came.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::StartError;
use crate::{CancelHandle, Error};

pub(super) struct Queue {
    state: Mutex<State>,
    concurrency: usize,
}

struct State {
    running: usize,
    waiting: VecDeque<Thread>,
}

/// The right to run one script.
pub(super) struct Turn<'a>(&'a Queue);

impl Queue {
    pub fn new(concurrency: usize) -> Self {
        Self { state: Mutex::new(State { running: 0, waiting: VecDeque::new() }), concurrency }
    }

    pub fn await_turn(&self, timeout: Duration, cancel: &CancelHandle) -> Result<Turn<'_>, StartError> {
        let mut state = self.lock();
        if state.running < self.concurrency {
            state.running += 1;
            return Ok(Turn(self));
        }
        let (me, started) = (thread::current(), Instant::now());
        state.waiting.push_back(me.clone());
        // A turn that ends is handed straight to the first waiter, by taking it off the list.
        while let Some(place) = state.waiting.iter().position(|waiter| waiter.id() == me.id()) {
            let waited = started.elapsed();
            if cancel.is_cancelled() {
                state.waiting.remove(place);
                return Err(StartError::Cancelled);
            }
            if waited >= timeout {
                state.waiting.remove(place);
                return Err(Error::Busy { waited, concurrency: self.concurrency }.into());
            }
            drop(state);
            thread::park_timeout((timeout - waited).min(CancelHandle::POLL));
            state = self.lock();
        }
        Ok(Turn(self))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        match state.waiting.pop_front() {
            Some(next) => next.unpark(),
            None => state.running -= 1,
        }
    }
}
