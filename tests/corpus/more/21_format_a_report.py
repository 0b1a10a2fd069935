from decimal import Decimal
from fractions import Fraction

values = [0, -7, 1234567, True, 0.5, -0.0, 1234.5678, 1e16, 1e-7, float("inf"), Decimal("1234.50"), Fraction(7, 3), 2 - 1.5j]
for spec in ["", ">12", "*^+14,.2f", "012,", "_", "e", ".3g", ".1%", "z.0f", "#.0f", "=+10", " .3", "n", ",.4_f", "#x", "08b"]:
    cells = []
    for value in values:
        try:
            cells.append(format(value, spec))
        except (ValueError, TypeError) as error:
            cells.append(type(error).__name__)
    print(repr(spec), *cells, sep="|")
name, width = "Crêpe 在庫", 12
print(f"{name:.<{width}}|{name!a}|{name=:>10}|{name:^11.3}|{width=}|{None}|{[name]!s:5}")
print("%-8s|%5.1f|%03d|%#o|%x|%r|%c|%+.2e|%%|%*d|%.2s" % (name, 2.25, 7.9, 8, 255, name, 233, 12345.678, 4, 2, name))
print("%(a)s %(b)05.1f" % {"a": (1,), "b": 2}, b"%s %d %b" % (b"a", 1, b"c"), "{0[k]} {1.real} {x!r:>6}{{}}".format({"k": 1}, 2, x="y"))
