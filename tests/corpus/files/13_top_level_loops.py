"""Names keep their meaning inside and after a loop at the top level."""
from __future__ import annotations

import sys

print(__doc__)
x = "outer"
total: int = 0
for n in range(300):
    squares = [x * x for x in range(3)]
    total += n + len(squares)
    if (half := n // 2) == 100 and n % 2:
        len = lambda value: -1
    if n == 250:
        del len
    if n == 260:
        globals()["half_seen"] = half
        exec("bumped = n + 1")
    if n > 298:
        print(half_seen, bumped, x, total, sorted(__annotations__))

callbacks = []
for n in range(3):
    def plain():
        return n

    def local():
        n = "local"
        return [n for _ in range(1)], (lambda: n)()

    def bump():
        global total
        total += 1

    class Holder:
        n = n * 10
        seen = [n for _ in range(1)]

    def generic[n](value: n):
        return n

    bump()
    callbacks.append(lambda n=n: n)
    print(plain(), local(), Holder.n, Holder.seen, generic(0), plain.__qualname__, Holder.__qualname__, total)
print([callback() for callback in callbacks], [last := k + n for k in range(2)], last, locals() is globals())

while True:
    try:
        print(missing)
    except NameError as error:
        print(error, sys.exc_info()[2].tb_lineno)
        missing = "found"
        continue
    match {"key": [1, 2]}:
        case {"key": [first, *rest]}:
            print(first, rest, "error" in globals())
    import os.path as paths
    with open("out.txt", "w") as out:
        out.write(paths.join("a", missing))
    break
