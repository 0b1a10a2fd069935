import csv
import decimal
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, Decimal, localcontext
from fractions import Fraction

with open("data/products.csv") as file, open("invoice.txt", "w") as out:
    for row in csv.DictReader(file):
        gross = Decimal(row["price"]) * int(row["stock"]) * Decimal("1.19")
        print(f"{row['sku']} {gross:>12,.2f} {gross.quantize(Decimal('0.05'), ROUND_DOWN)} {gross.normalize()}", file=out)
with localcontext(prec=6, rounding=ROUND_HALF_EVEN):
    print(Decimal(1) / 7, Decimal(2).sqrt(), Decimal("1.05") ** 30, Decimal(10).ln(), +Decimal(0.1), divmod(Decimal(-7), 2))
print(repr(Decimal("1E+3")), Decimal("1.50").as_tuple(), round(Decimal("2.5")), Decimal("0.1") == 0.1, hash(Decimal(2)))
print(Fraction("3.75"), Fraction(0.1).limit_denominator(100), Fraction(Decimal("1.5")) ** -2, (0.1).as_integer_ratio())
for attempt in [lambda: Decimal("12,50"), lambda: Decimal(1) / 0, lambda: Decimal(1) + 0.5]:
    try:
        attempt()
    except (decimal.InvalidOperation, ZeroDivisionError, TypeError) as error:
        print(type(error).__name__)
