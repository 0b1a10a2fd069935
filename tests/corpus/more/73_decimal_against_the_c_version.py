import decimal
import hashlib
import operator
import random
from decimal import Decimal

chance = random.Random(7)
MODES = [f"ROUND_{mode}" for mode in "DOWN UP FLOOR CEILING HALF_DOWN HALF_UP HALF_EVEN 05UP".split()]
SPECIFIER = [["", "<", "*^", "0>"], ["", "+", " "], ["", "12"], ["", ","], [".0f", ".2f", ".9f", ".2%"]]
OPERATIONS = {name: getattr(operator, name) for name in "add sub mul truediv lt le eq ne ge gt".split()} | {
    "quantize": lambda a, b: Decimal(a).quantize(b, chance.choice([*MODES, None])),
    "round": lambda a, _: round(Decimal(a), 2),
    "neg": lambda a, _: -Decimal(a),
    "abs": lambda a, _: abs(Decimal(a)),
    "text": lambda a, _: f"{Decimal(a)} {Decimal(a)!s}",
    "format": lambda a, _: format(Decimal(a), "".join(map(chance.choice, SPECIFIER))),
}


def number():
    alphabet = chance.choice(["0123456789", "0123456789", "09", "05", "0", "9"])
    digits = "".join(chance.choices(alphabet, k=chance.choice([1, 1, 2, 3, 5, 12, 30])))
    cut, kind, sign = chance.randrange(len(digits) + 1), chance.randrange(10), chance.choice(["", "-", "+"])
    if kind == 0:
        return int(sign + digits)
    return Decimal(f"{sign}{digits[:cut]}.{digits[cut:]}" + (f"e{chance.randrange(-40, 40)}" if kind == 1 else ""))


for name, operation in OPERATIONS.items():
    results = []
    for _ in range(400):
        with decimal.localcontext(prec=chance.choice([1, 2, 3, 9, 28]), rounding=chance.choice(MODES)) as context:
            if chance.random() < 0.05:
                context.traps[chance.choice([decimal.Inexact, decimal.Rounded])] = True
            try:
                result = operation(*chance.sample([Decimal(number()), number()], 2))
                results.append((result, sorted(flag.__name__ for flag, is_set in context.flags.items() if is_set)))
            except ArithmeticError as error:
                results.append(type(error).__name__)
    print(name, results[:2], hashlib.sha256(repr(results).encode()).hexdigest())

for value in ["", ".", "1..2", " 1.5\n", "1_000", "1,5", "+-1", "1.-2", "١٢", None, True, "0.0000001", "0.000000", "1."]:
    try:
        print(repr(Decimal(value)))
    except (ArithmeticError, TypeError) as error:
        print(repr(error))
for left in 0, 1:
    try:
        Decimal(left) / 0
    except ArithmeticError as error:
        print(repr(error))


class Money(Decimal):
    pass


print(type(Money("1.5")).__name__, repr(Money("1.5") + 1), Decimal("inf") + 1, Decimal("1e5000") * 2, Decimal(1) < 1.5)
with decimal.localcontext(Emax=3, Emin=-3, prec=3, traps=[]):
    print(Decimal(999) * 999, Decimal("0.001") / 7000)
with decimal.localcontext(decimal.DefaultContext) as context:
    print(context, context.flags[decimal.Inexact], Decimal(2).sqrt(), context.flags[decimal.Inexact], context)
