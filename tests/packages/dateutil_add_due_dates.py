import csv

from dateutil import parser, rrule, tz
from dateutil.relativedelta import FR, relativedelta

with open("orders.csv", encoding="utf-8") as file:
    orders = list(csv.DictReader(file))
zone = tz.gettz("America/New_York")
for order in orders:
    placed = parser.parse(order["placed"])
    placed = (placed if placed.tzinfo else placed.replace(tzinfo=tz.UTC)).astimezone(zone)
    order["placed"], order["due"] = placed.isoformat(), (placed + relativedelta(months=1, weekday=FR)).isoformat()
with open("orders.csv", "w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, list(orders[0]))
    writer.writeheader()
    writer.writerows(orders)
print(*rrule.rrulestr("DTSTART:20240101\nRRULE:FREQ=MONTHLY;BYDAY=-1FR;COUNT=3"))
