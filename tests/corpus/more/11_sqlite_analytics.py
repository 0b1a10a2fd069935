import csv
import sqlite3
import statistics


class Median(list):
    step = list.append

    def finalize(self):
        return statistics.median(self)


db = sqlite3.connect(":memory:")
db.row_factory = sqlite3.Row
db.create_aggregate("middle", 1, Median)
db.create_function("title", 1, str.title)
db.create_collation("backwards", lambda a, b: (a < b) - (a > b))
db.execute("CREATE TABLE o (order_id INT, date, customer_id INT, sku, qty INT, status)")
with open("data/orders.csv") as file:
    db.executemany("INSERT INTO o VALUES (:order_id, :date, :customer_id, :sku, :qty, :status)", csv.DictReader(file))
for row in db.execute("""WITH s AS (SELECT status, sum(qty) n, middle(qty) m FROM o GROUP BY 1)
        SELECT title(status) name, n, m, rank() OVER (ORDER BY n) r, round(sqrt(n), 3) root, floor(n / 7.0) weeks
        FROM s ORDER BY status COLLATE backwards"""):
    print(dict(row), row["NAME"], row[-1])
print(tuple(db.execute("""SELECT json_extract('{"a":[1,2]}', '$.a[1]'), date('2024-01-31', '+1 month'), x'00ff',
                          pow(2, 10), ln(0), ceil(3), printf('%05.1f', pi()), 9223372036854775807""").fetchone()))
cursor = db.execute("UPDATE o SET qty = 0 WHERE status = 'cancelled' RETURNING order_id")
print(len(cursor.fetchall()), cursor.rowcount, cursor.description[0][0], db.in_transaction, db.total_changes)
for sql, args in [("SELEC 1", ()), ("SELECT ?", ()), ("SELECT ?", ([],)), ("SELECT 1; SELECT 2", ()), ("SELECT x FROM o", ())]:
    try:
        db.execute(sql, args)
    except sqlite3.Error as error:
        print(type(error).__name__, error)
