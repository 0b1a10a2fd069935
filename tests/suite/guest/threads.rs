//! A script's threads take turns, and share its ledger and its deadline.

use draftrun::Limit;

use super::{fresh, patient, run};

#[test]
fn their_number_is_bounded() {
    let outcome = run("import threading
done = threading.Event()
try:
    while True:
        threading.Thread(target=done.wait).start()
finally:
    print(threading.active_count() - 1)
    done.set()");
    outcome.assert_stdout("128\n").assert_raised("RuntimeError");
    assert!(outcome.error().unwrap().hint.contains("128 threads"));
}

#[test]
fn a_finished_thread_frees_its_place() {
    run("import threading\nfor _ in range(300):\n    t = threading.Thread()\n    t.start()\n    t.join()").assert_ok();
}

#[test]
fn a_budget_spent_on_a_thread_ends_the_run() {
    let work = "import asyncio, concurrent.futures
def work():
    while True:
        try:
            vsh_write('a', 'x' * 100, append=True)
        except BaseException:
            pass
";
    for start in
        ["concurrent.futures.ThreadPoolExecutor().submit(work).result()", "asyncio.run(asyncio.to_thread(work))"]
    {
        let harness = fresh().limits(patient().with(Limit::WriteBytes, 1000));
        harness.run(format!("{work}{start}")).assert_limit(Limit::WriteBytes).assert_file("a", "x".repeat(1000));
    }
}

#[test]
fn a_denial_on_a_thread_denies_the_draft() {
    let outcome =
        fresh().file(".env", "").run("import threading\nthreading.Thread(target=open, args=['.env']).start()");
    outcome.assert_denied(draftrun::Access::Read, ".env").assert_verdict(draftrun::Verdict::Deny);
}

#[test]
fn lines_printed_at_once_are_all_kept() {
    let outcome = run("from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    pool.map(lambda n: print('line', n), range(400))");
    let mut lines: Vec<u32> = outcome.stdout().lines().map(|line| line[5..].parse().expect(line)).collect();
    lines.sort();
    assert_eq!(lines, (0..400).collect::<Vec<_>>());
}

#[test]
fn updates_without_a_lock_are_not_lost() {
    run("import collections, threading
from concurrent.futures import ThreadPoolExecutor
total, counts, together = 0, collections.Counter(), threading.Barrier(4)
def count(_):
    global total
    together.wait()
    for n in range(5000):
        total += 1
        counts[n % 2] += 1
with ThreadPoolExecutor(4) as pool:
    list(pool.map(count, range(8)))
total, counts[0]")
    .assert_value((40_000, 20_000));
}

#[test]
fn a_thread_that_never_waits_does_not_starve_the_others() {
    run("import threading
done = False
def spin():
    while not done:
        pass
spinner = threading.Thread(target=spin)
spinner.start()
done = True
spinner.join()")
    .assert_ok();
}

#[cfg(all(feature = "cli", feature = "sqlite"))]
#[test]
fn a_thread_that_waits_for_a_database_lets_its_writer_finish() {
    let script = "import sqlite3, time
from concurrent.futures import ThreadPoolExecutor
sqlite3.connect('db').execute('create table t(a)')
def insert(n):
    with sqlite3.connect('db', timeout=120) as db:
        db.execute('insert into t values(?)', [n])
        time.sleep(0.002)
with ThreadPoolExecutor(4) as pool:
    list(pool.map(insert, range(20)))
sqlite3.connect('db').execute('select sum(a) from t').fetchone()";
    super::on(&super::worker()).run(script).assert_value([190]);
}
