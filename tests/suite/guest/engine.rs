//! The in-process engine: stopping, sharing, and what one run leaves to the next.

use std::time::{Duration, Instant};

use draftrun::{Engine, Limit, Limits, Sandbox, Script, Value, Workspace};

use super::{fresh, in_own_process, on, patient, process_status, run, wait_until};

const RETRY_FOR_EVER: &str = "def spin():
    while True:
        try:
            while True:
                pass
        except BaseException:
            pass
";

#[track_caller]
fn assert_stops_on_time(script: &str) {
    let started = Instant::now();
    let outcome = fresh().limits(Limits::default().with(Limit::Time, 1000)).run(script);
    outcome.assert_limit(Limit::Time);
    assert!(started.elapsed() < Duration::from_secs(30), "{script}");
}

/// Whether any thread but the calling one is running or waiting for a processor.
fn others_are_running() -> bool {
    let is_running = |task: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(task.path().join("stat")).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R'))
    };
    std::fs::read_dir("/proc/self/task").unwrap().flatten().map(is_running).filter(|running| *running).count() > 1
}

#[test]
fn a_script_that_catches_everything_stops_on_time_and_frees_its_threads() {
    in_own_process(|| {
        let before = process_status("Threads");
        for script in [
            format!("{RETRY_FOR_EVER}spin()"),
            format!("{RETRY_FOR_EVER}import atexit\natexit.register(spin)"),
            "import time\ntime.sleep(1000)".to_owned(),
            "import threading\nthreading.Thread(target=threading.Event().wait).start()".to_owned(),
        ] {
            assert_stops_on_time(&script);
        }
        run("import queue, threading\nthreading.Thread(target=queue.Queue().get, daemon=True).start()").assert_ok();
        wait_until("the threads have ended", || process_status("Threads") == before);
    });
}

#[test]
fn a_thread_that_cannot_be_unwound_stops_running() {
    in_own_process(|| {
        assert_stops_on_time(&format!("{RETRY_FOR_EVER}import threading\nthreading.Thread(target=spin).start()"));
        assert_stops_on_time(&format!(
            "{RETRY_FOR_EVER}class Late:\n    def __del__(self): spin()\nlate = Late()\nspin()"
        ));
        run(format!("{RETRY_FOR_EVER}import threading\nthreading.Thread(target=spin, daemon=True).start()"))
            .assert_ok();
        wait_until("no script is running", || !others_are_running());
        run("import gc\ngc.collect()\n1").assert_value(1);
    });
}

#[test]
fn a_run_stuck_in_native_code_does_not_hold_up_later_ones() {
    in_own_process(|| {
        assert_stops_on_time("import itertools\nany(itertools.repeat(0))");
        run("import gc\ngc.collect()\n1").assert_value(1);
    });
}

#[test]
fn one_sandbox_runs_scripts_from_several_threads_at_once() {
    const THREADS: usize = 4;
    for engine in [Engine::in_process(), Engine::in_process_with_reuse()] {
        // Every script waits here for all the others.
        let barrier = std::sync::Barrier::new(THREADS);
        let meet = draftrun::Function::new("meet", move |_: &draftrun::Context, (): ()| Ok(barrier.wait().is_leader()));
        let sandbox = Sandbox::builder(engine).limits(patient()).function(meet).build().unwrap();
        let workspace = Workspace::in_memory([("a", "0")]).unwrap();
        let source = "import gc, json\nvsh_write('a', json.dumps(n))\nmeet()\ngc.collect()\njson.load(open('a'))";
        std::thread::scope(|scope| {
            for n in 0..THREADS as i64 {
                let (sandbox, workspace) = (&sandbox, &workspace);
                scope.spawn(move || {
                    let draft = sandbox.run(workspace, Script::new(source).input("n", n)).unwrap();
                    assert_eq!(draft.value(), &Value::Int(n), "{}", draft.stderr());
                });
            }
        });
    }
}

const LEAVE_TRACES: &str = "import atexit, builtins, decimal, logging, os, sys, warnings, helper
secret = builtins.secret = os.environ['SECRET'] = helper.NAME
os.kept = open('helper.py')
os.umask(0o077)
vsh_write('/tmp/note', '')
os.chdir('/tmp')
sys.path.append('/tmp')
sys.setrecursionlimit(99)
sys.stdout.reconfigure(encoding='ascii')
sys.stdout = sys.stderr
decimal.getcontext().prec = 3
logging.basicConfig()
warnings.simplefilter('error')
atexit.register(print, 'hook')";

const SEEK_TRACES: &str = "import contextvars, decimal, logging, os, sys, warnings, helper
warnings.warn('harmless')
print('é', 'secret' in dir() + dir(__builtins__), os.getenv('SECRET'), os.getcwd(), os.listdir('/tmp'), sys.path)
print(helper.NAME, os.open('helper.py', 0), os.umask(0), sys.getrecursionlimit(), logging.root.handlers)
print(len(contextvars.copy_context()), decimal.getcontext().prec)
os.kept.closed if hasattr(os, 'kept') else 'absent'";

const NO_TRACES: &str = "é False None /workspace [] ['/workspace']\nsecond 3 18 1000 []\n0 28\n";

#[test]
fn by_default_nothing_carries_over() {
    let engine = Engine::in_process();
    on(&engine).file("helper.py", "NAME = 'first'").run(LEAVE_TRACES).assert_ok();
    on(&engine).file("helper.py", "NAME = 'second'").run(SEEK_TRACES).assert_stdout(NO_TRACES).assert_value("absent");
}

#[test]
fn reuse_resets_all_but_patches_to_common_modules() {
    let engine = Engine::in_process_with_reuse();
    on(&engine).file("helper.py", "NAME = 'first'").run(LEAVE_TRACES).assert_ok();
    on(&engine).file("helper.py", "NAME = 'second'").run(SEEK_TRACES).assert_stdout(NO_TRACES).assert_value(true);
}

#[test]
fn an_interpreter_that_was_stopped_is_not_reused() {
    let harness = on(&Engine::in_process_with_reuse()).limits(patient().with(Limit::OutputBytes, 1));
    harness.run("import os\nos.mark = 1\nprint('long')").assert_limit(Limit::OutputBytes);
    harness.run("import os\nhasattr(os, 'mark')").assert_value(false);
}
