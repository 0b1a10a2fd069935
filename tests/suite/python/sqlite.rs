//! Every byte of a database goes through the kernel.

use draftrun::testing::Harness;
use draftrun::{Access, ChangeKind, Limit, Limits};

use super::worker;

const SHOP: &str = "import sqlite3
db = sqlite3.connect('shop.db')
db.executescript('create table item(name); insert into item values (\"tea\")')
";

/// Prints what each statement raises.
const ATTEMPT: &str = "
def attempt(action, *args, **options):
    try:
        action(*args, **options)
        print('done')
    except sqlite3.Error as error:
        print(type(error).__name__)
";

#[test]
fn attach_and_vacuum_into_write_to_the_draft() {
    let script = format!(
        "{SHOP}db.executescript(\"attach 'other.db' as other; create table other.copy as select * from item; \
        vacuum into 'backup.db'\")"
    );
    worker()
        .run(script.as_str())
        .assert_changes(["backup.db", "other.db", "shop.db"].map(|path| (path, ChangeKind::Create)))
        .then(
            "import sqlite3
[sqlite3.connect(name).execute('select name from ' + table).fetchone()[0]
 for name, table in [('backup.db', 'item'), ('other.db', 'copy')]]",
        )
        .assert_value(["tea", "tea"]);
}

#[test]
fn no_route_reaches_a_folder_of_the_host() {
    let host = tempfile::tempdir().unwrap();
    let script = format!(
        "{SHOP}{ATTEMPT}
path = {:?}
attempt(sqlite3.connect, path)
attempt(db.execute, 'attach ? as other', [path])
attempt(db.execute, 'vacuum into ?', [path])
for vfs in 'unix', 'unix-none', 'unix-dotfile', 'unix-excl':
    attempt(sqlite3.connect, f'file:{{path}}?vfs={{vfs}}', uri=True)
    attempt(sqlite3.connect, f'file:here.db?vfs={{vfs}}', uri=True)
attempt(db.execute, 'select load_extension(?)', [path])",
        host.path().join("host.db")
    );
    worker().run(script.as_str()).assert_stdout(&"OperationalError\n".repeat(12));
    assert_eq!(host.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_policy_covers_each_way_to_name_a_database() {
    for action in
        ["sqlite3.connect, 'a.key'", "db.execute, \"attach 'a.key' as a\"", "db.execute, \"vacuum into 'a.key'\""]
    {
        let outcome = worker().run(format!("{SHOP}{ATTEMPT}attempt({action})").as_str());
        outcome.assert_stdout("OperationalError\n").assert_denied(Access::Metadata, "a.key");
    }
}

#[test]
fn writes_are_charged() {
    let script = format!("{SHOP}db.execute('insert into item values (zeroblob(4000000))')\ndb.commit()");
    let limits = Limits::default().with(Limit::WriteBytes, 1 << 20);
    worker().limits(limits).run(script.as_str()).assert_limit(Limit::WriteBytes);
}

#[test]
fn a_connection_left_open_leaves_no_journal_and_no_half_transaction() {
    for mode in ["delete", "wal"] {
        let script =
            format!("{SHOP}db.execute('pragma journal_mode={mode}').fetchall()\ndb.execute('delete from item')");
        worker()
            .run(script.as_str())
            .assert_changes([("shop.db", ChangeKind::Create)])
            .then("import sqlite3\nsqlite3.connect('shop.db').execute('select count(*) from item').fetchone()[0]")
            .assert_value(1);
    }
}

#[test]
fn it_is_not_offered_in_process() {
    Harness::new().run("import sqlite3").assert_raised("ModuleNotFoundError");
}
