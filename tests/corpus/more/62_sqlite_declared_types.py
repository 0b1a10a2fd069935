import json
import sqlite3
from datetime import date
from decimal import Decimal

sqlite3.register_adapter(date, date.isoformat)
sqlite3.register_converter("day", lambda data: date.fromisoformat(data.decode()))
sqlite3.register_converter("money", lambda data: Decimal(data.decode()))
sqlite3.register_converter("json", json.loads)
for detect in [sqlite3.PARSE_DECLTYPES, sqlite3.PARSE_DECLTYPES | sqlite3.PARSE_COLNAMES, sqlite3.PARSE_COLNAMES]:
    db = sqlite3.connect(":memory:", detect_types=detect)
    db.execute("create table sale(sold DAY not null, total money(8, 2), tags json, note)")
    db.executemany("insert into sale values (?, ?, ?, ?)", [(date(2024, 2, 29), 12.5, "[1]", ""), (date(2025, 1, 1), 3, None, b"")])
    print(db.execute("select * from sale").fetchall(), db.execute("select count(*), 1 from sale").fetchone())
    print(list(db.execute('select max(sold) as "last [day]", total as "total [json]" from sale')))
    db.row_factory = sqlite3.Row
    cursor = db.cursor()
    print([dict(row) for row in cursor.execute("select sold, total * 2 as twice from sale")])
    cursor.execute("delete from sale where total = ? returning sold", [3])
    cursor.row_factory = lambda cursor, row: (cursor.description[0][0], *row)
    print(cursor.fetchmany(5), cursor.rowcount, isinstance(db, sqlite3.Connection), isinstance(cursor, sqlite3.Cursor))
    db.close()


class Shop(sqlite3.Connection):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.executescript("create table item(added day default '2025-03-01')")


for detect in [0, sqlite3.PARSE_DECLTYPES]:
    with sqlite3.connect(":memory:", detect_types=detect, factory=Shop) as db:
        db.execute("insert into item default values")
    print(db.execute("select * from item").fetchall(), type(db).__name__, db.in_transaction)
    db.close()
