//! A fixed clock, seed and time zone.

use draftrun::{Engine, Sandbox, Workspace};

use super::{WARM, fresh, on, patient, run};

const RANDOM: &str = "import os, random, secrets, tempfile, uuid
print(random.random(), random.Random().random(), random.SystemRandom().random(), uuid.uuid4(), os.urandom(8).hex())
print(secrets.token_hex(8), os.path.basename(tempfile.mkdtemp(dir='.')))";

#[test]
fn the_same_script_gives_the_same_output_and_digest_on_every_engine() {
    let script = format!(
        "{RANDOM}
import datetime, gzip, logging, time, zipfile
start = time.perf_counter()
logging.basicConfig(filename='log', format='%(asctime)s %(process)d %(message)s')
logging.warning(list({{'a', 'b', 'c', 'd', b'e', 1.5}}))
with gzip.open('log.gz', 'wt') as packed, zipfile.ZipFile('log.zip', 'w') as archive:
    packed.write(str(os.stat('log')))
    archive.write('log')
time.sleep(0.01)
print(time.time(), time.perf_counter() - start, datetime.datetime.now(), uuid.uuid7(), hash('a'))"
    );
    let mut engines = vec![Engine::in_process(), WARM.clone(), WARM.clone()];
    #[cfg(feature = "cli")]
    engines.push(super::worker());
    let first = run(&script);
    for engine in &engines {
        assert_eq!(on(engine).run(&script).assert_stdout(&first.assert_ok().stdout()).digest(), first.digest());
    }
}

#[test]
fn another_seed_or_none_gives_other_values() {
    let seeded = |seed| on(&WARM).configure(|builder| builder.seed(seed)).run(RANDOM).stdout().into_owned();
    let sandbox = Sandbox::builder(WARM.clone()).limits(patient()).build().unwrap();
    let unseeded = || sandbox.run(&Workspace::in_memory([("a", "")]).unwrap(), RANDOM).unwrap().stdout().into_owned();
    let all = [seeded(1), seeded(2), unseeded(), unseeded()].concat();
    assert_eq!(all.split_whitespace().collect::<std::collections::HashSet<_>>().len(), 4 * 7, "{all}");
}

#[test]
fn a_fixed_clock_still_lets_time_pass() {
    run("import queue, threading, time
from datetime import datetime
start = time.time()
rate = 1 / (time.time() - start)
while time.time() < start + 0.001:
    pass
def wait():
    end = time.monotonic() + 0.02
    while time.monotonic() < end:
        time.sleep(0.01)
waiter = threading.Thread(target=wait)
waiter.start()
waiter.join()
try:
    queue.Queue().get(timeout=0.01)
except queue.Empty:
    time.sleep(0.25)
start, str(datetime.now())")
    .assert_value((1_735_689_600.0, "2025-01-01 00:00:00.250000"));
}

#[test]
fn the_host_sets_the_time_zone_for_one_sandbox() {
    let script = "import time
from datetime import datetime
print(datetime.now(), time.strftime('%Z %z'), time.tzname, datetime(2025, 7, 1).astimezone())";
    on(&WARM)
        .configure(|builder| builder.time_zone("America/New_York"))
        .run(script)
        .assert_stdout("2024-12-31 19:00:00 EST -0500 ('EST', 'EDT') 2025-07-01 00:00:00-04:00\n");
    on(&WARM).run(script).assert_stdout("2025-01-01 00:00:00 UTC +0000 ('UTC', 'UTC') 2025-07-01 00:00:00+00:00\n");
}

#[test]
fn zone_data_is_built_in() {
    let outcome = fresh().run(
        "from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones
print(datetime.now(ZoneInfo('Asia/Kolkata')), 'Europe/Paris' in available_timezones())
print(datetime(2025, 10, 26, 2, 30, fold=1, tzinfo=ZoneInfo('Europe/Paris')))
ZoneInfo('Mars/Olympus')",
    );
    outcome
        .assert_stdout("2025-01-01 05:30:00+05:30 True\n2025-10-26 02:30:00+01:00\n")
        .assert_raised("ZoneInfoNotFoundError");
}
