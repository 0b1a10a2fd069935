import contextlib
from pathlib import Path


def lines(pattern):
    for path in sorted(Path("logs").glob(pattern)):
        with path.open() as file:
            try:
                yield from file
            finally:
                print("closing", path.name)


def tally():
    counts = {}
    while (level := (yield len(counts))) is not None:
        counts[level] = counts.get(level, 0) + 1
    return counts


@contextlib.contextmanager
def step(name):
    try:
        yield name
    except StopIteration as stop:
        print(name, stop.value)


sink = tally()
next(sink)
with step("levels"), contextlib.chdir("."):
    for line in lines("app.log"):
        sink.send(line.split()[2] if line[0].isdigit() else "other")
    sink.send(None)
print(next(line for line in lines("a*.log") if " 500 " in line).split()[0])
callbacks = [lambda n=n: n * scale for n in range(3) for scale in (1, 10)]
print([callback() for callback in callbacks], [last := x for x in "ab"], last)
