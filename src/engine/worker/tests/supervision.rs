//! However a worker ends or refuses to, its run ends and the next one works.

use std::path::Path;
use std::thread;

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::engine::worker::frame::encode;
use crate::engine::worker::protocol::Message;
use crate::{Sandbox, Script, Status, Verdict, Workspace};

fn brief() -> Limits {
    Limits::tight().with_time(Duration::from_millis(300))
}

fn with_memory(mebibytes: u64) -> Limits {
    Limits::default().with(Limit::Memory, mebibytes << 20)
}

/// A zombie counts.
fn exists(pid: i32) -> bool {
    Path::new(&format!("/proc/{pid}")).exists()
}

fn assert_still_works(engine: &Engine) {
    assert_eq!(Act::new("echo", "next").on(engine), "next");
}

/// Calls `meanwhile` with the ids of a hanging worker and its parent, and returns how that run ended.
fn while_hanging(engine: &Engine, meanwhile: impl FnOnce(&Act, [i32; 2])) -> String {
    let act = Act::new("hang", "");
    thread::scope(|scope| {
        let run = scope.spawn(|| act.on(engine));
        meanwhile(&act, act.await_processes());
        run.join().unwrap()
    })
}

#[test]
fn large_messages_cross_in_both_directions() {
    let (engine, size) = (engine(), 3 << 20);
    let write = Act::new("write", size.to_string());
    assert_eq!(write.on(&engine), "Ok(Done)");
    assert_eq!(write.written().len(), size);
    assert_eq!(Act::new("read", size.to_string()).on(&engine), size.to_string());
}

#[test]
fn a_message_too_large_to_send_is_a_limit_and_no_crash() {
    assert_eq!(Act::new("write", (20 << 20).to_string()).on(&engine()), "stopped at output_bytes");
}

#[test]
fn threads_that_share_the_channel_get_their_own_answers() {
    assert_eq!(Act::new("call from threads", "").on(&engine()), "true");
}

#[test]
fn a_stuck_worker_ends_at_the_deadline() {
    let engine = engine();
    for act in ["hang", "hang without a timer", "never read"] {
        assert_eq!(Act::with_limits(act, "", brief()).on(&engine), "limit time", "{act}");
    }
    assert_still_works(&engine);
}

#[test]
fn a_bad_frame_ends_that_run_only() {
    let engine = engine();
    let frame = |len: u64, body: &[u8]| [&len.to_le_bytes(), body].concat();
    assert_eq!(Act::new("send", frame(1, &[200])).on(&engine), "the interpreter sent a malformed frame");
    assert_eq!(Act::new("send", frame(0, &[])).on(&engine), "the interpreter sent a malformed frame");
    assert!(Act::new("send", frame(1 << 40, &[])).on(&engine).contains("a frame of 1099511627776 bytes"));
    assert_eq!(Act::with_limits("send", frame(100, &[0]), brief()).on(&engine), "limit time");
    assert_eq!(Act::with_limits("send", [1, 0], brief()).on(&engine), "limit time");
    assert_eq!(Act::new("send and exit", frame(100, &[0])).on(&engine), "the interpreter died (exit status: 0)");
    assert_still_works(&engine);
}

#[test]
fn a_value_nested_too_deep_ends_that_run_only() {
    // The wire form of a list that holds one list, and so on.
    let endless_lists = postcard::to_stdvec(&ByteBuf::from([7, 1].repeat(200_000))).unwrap();
    let mut frame = Vec::new();
    encode(&Message::Ended(Ending::Finished(postcard::from_bytes(&endless_lists).unwrap())), &mut frame);

    let sandbox = Sandbox::builder(engine()).build().unwrap();
    let workspace = Workspace::in_memory([("a.txt", "hi")]).unwrap();
    let draft = sandbox.run(&workspace, Script::new(frame).name("send")).unwrap();
    assert_eq!((draft.status(), draft.verdict()), (Status::Crashed, Verdict::Deny));
    let next = sandbox.run(&workspace, Script::new("next").name("echo")).unwrap();
    assert_eq!(next.value(), &Value::Str("next".into()));
}

#[test]
fn one_run_does_not_hold_up_another() {
    let engine = engine();
    while_hanging(&engine, |act, _| {
        let other = Act::new("echo", "meanwhile").try_on(&engine);
        act.cancel.cancel();
        assert_eq!(other.unwrap(), "meanwhile");
    });
}

#[test]
fn a_crash_keeps_the_output_so_far() {
    let engine = engine();
    for (name, cause) in [("overflow", "SIGSEGV"), ("abort", "SIGABRT"), ("panic", "panicked")] {
        let act = Act::new(name, "");
        let reason = act.on(&engine);
        assert!(reason.contains(cause) && !reason.contains("as asked"), "{name}: {reason}");
        assert_eq!(act.written(), "so far");
        assert_still_works(&engine);
    }
}

#[test]
fn a_flood_on_stderr_neither_blocks_the_worker_nor_reaches_the_output() {
    let act = Act::new("flood stderr", "");
    assert_eq!(act.on(&engine()), "true");
    assert_eq!(act.written(), "");
}

#[test]
fn an_allocation_beyond_the_cap_cannot_be_handled() {
    let engine = engine();
    let allocate = |bytes: u64| Act::with_limits("try to allocate", bytes.to_string(), with_memory(64));
    assert_eq!(allocate(60 << 20).on(&engine), "true");
    for act in [allocate(68 << 20), allocate(1 << 50)] {
        assert_eq!(act.on(&engine), "limit memory");
        assert_eq!(act.written(), "so far");
    }
    for step in ["1000", "100000", "20000000"] {
        assert_eq!(Act::with_limits("grow", step, with_memory(64)).on(&engine), "limit memory", "{step}");
    }
}

#[test]
fn stacks_count_against_the_cap_only_as_far_as_they_are_used() {
    let engine = engine();
    assert_eq!(Act::with_limits("start threads", "40", with_memory(32)).on(&engine), "done");
    assert_eq!(Act::with_limits("fill a stack", "", with_memory(32)).on(&engine), "limit memory");
}

#[test]
fn a_cancelled_worker_is_killed_and_reaped() {
    let engine = engine();
    let ending = while_hanging(&engine, |act, [worker, _]| {
        act.cancel.cancel();
        eventually("the worker is gone", || !exists(worker));
    });
    assert_eq!(ending, "cancelled");
}

#[test]
fn dropping_the_engine_leaves_no_process() {
    for options in [WorkerOptions::new(), WorkerOptions::new().one_off()] {
        let engine = options.start().unwrap();
        let mut processes = [0; 2];
        while_hanging(&engine, |act, ids| {
            processes = ids;
            act.cancel.cancel();
        });
        drop(engine);
        assert_eq!(processes.map(exists), [false; 2]);
    }
}

#[test]
fn the_engine_outlives_the_thread_that_started_it() {
    let engine = thread::spawn(engine).join().unwrap();
    let mut parents = Vec::new();
    for _ in 0..4 {
        while_hanging(&engine, |act, [_, parent]| {
            parents.push(parent);
            act.cancel.cancel();
        });
    }
    parents.dedup();
    assert_eq!(parents.len(), 1);
}

#[test]
fn a_dead_parent_takes_its_workers_along_and_is_replaced() {
    let engine = engine();
    let ending = while_hanging(&engine, |_, [_, parent]| {
        kill_process(Pid::from_raw(parent).unwrap(), Signal::KILL).unwrap();
    });
    assert_eq!(ending, "the interpreter's parent process died");
    for _ in 0..4 {
        assert_still_works(&engine);
    }
}

#[test]
fn a_caller_that_waits_too_long_is_told_that_the_engine_is_busy() {
    let engine = WorkerOptions::new().concurrency(1).queue_timeout(Duration::from_millis(30)).start().unwrap();
    while_hanging(&engine, |act, _| {
        let refusal = Act::new("echo", "").try_on(&engine);
        act.cancel.cancel();
        assert!(matches!(refusal, Err(Error::Busy { concurrency: 1, .. })), "{refusal:?}");
    });
    assert_still_works(&engine);
}

#[test]
fn waiting_callers_can_cancel_or_get_their_turn() {
    let engine = WorkerOptions::new().concurrency(1).start().unwrap();
    let (patient, impatient) = (Act::new("echo", "my turn"), Act::new("echo", ""));
    while_hanging(&engine, |act, _| {
        thread::scope(|scope| {
            let runs = [&patient, &impatient].map(|act| scope.spawn(|| act.on(&engine)));
            thread::sleep(Duration::from_millis(50));
            let jumped_the_queue = runs.iter().any(|run| run.is_finished());
            impatient.cancel.cancel();
            eventually("the impatient caller has left", || runs[1].is_finished());
            act.cancel.cancel();
            assert_eq!(runs.map(|run| run.join().unwrap()), ["my turn", "cancelled"]);
            assert!(!jumped_the_queue);
        });
    });
}
