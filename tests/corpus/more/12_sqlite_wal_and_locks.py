import os
import sqlite3

for mode in ["delete", "wal", "truncate"]:
    first, second = sqlite3.connect("state.db", timeout=0), sqlite3.connect("./state.db", timeout=0)
    print(first.execute(f"PRAGMA journal_mode={mode}").fetchone())
    first.execute("CREATE TABLE t (n, pad)")
    first.executemany("INSERT INTO t VALUES (?, zeroblob(2000))", [(n,) for n in range(300)])
    try:
        second.execute("INSERT INTO t VALUES (0, 0)")
    except sqlite3.OperationalError as error:
        print(error)
        second.rollback()
    print(second.execute("SELECT count(*) FROM t").fetchall())
    first.commit()
    print(second.execute("SELECT count(*), sum(n) FROM t").fetchall())
    first.execute("VACUUM")
    memory = sqlite3.connect(":memory:")
    second.backup(memory)
    print(memory.execute("PRAGMA integrity_check").fetchall())
    for connection in (first, second, memory):
        connection.close()
    for name in sorted(name for name in os.listdir() if name.startswith("state.db")):
        print(name)
        os.remove(name)
try:
    sqlite3.connect("missing/a.db")
except sqlite3.OperationalError as error:
    print(error)
try:
    sqlite3.connect("README.md").execute("SELECT * FROM sqlite_master")
except sqlite3.DatabaseError as error:
    print(error)
