import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

# The database is dumped and removed, since its header holds SQLite's version.
with closing(sqlite3.connect("shop.db")) as db:
    for migration in sorted(Path("migrations").glob("*.sql")):
        db.executescript(migration.read_text())
    db.execute("CREATE TABLE lines (sku REFERENCES items ON DELETE CASCADE, qty)")
    with db:
        db.executemany("INSERT INTO lines VALUES (?, ?)", [("SKU-001", n) for n in range(3)])
        db.execute("DELETE FROM items")
    try:
        with db:
            db.execute("INSERT INTO suppliers (name) VALUES ('C')")
            db.execute("INSERT INTO suppliers (name) VALUES ('Supplier A')")
    except sqlite3.IntegrityError as error:
        print(error, error.sqlite_errorname)
    print(db.execute("PRAGMA foreign_keys").fetchone(), db.execute("SELECT count(*) FROM lines").fetchone())
    db.execute("VACUUM INTO 'copy.db'")
    db.execute("ATTACH ? AS other", [tempfile.mkdtemp() + "/other.db"])
    db.execute("CREATE TABLE other.t AS SELECT * FROM lines")
with closing(sqlite3.connect("file:copy.db?mode=ro", uri=True)) as db:
    Path("dump.sql").write_text("\n".join(db.iterdump()))
    try:
        db.execute("DELETE FROM lines")
    except sqlite3.OperationalError as error:
        print(error)
for database in sorted(Path().glob("*.db*")):
    print(database, database.stat().st_size)
    database.unlink()
