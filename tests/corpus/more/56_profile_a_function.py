import cProfile
import io
import pstats
import sys
import timeit


def parse(line):
    return line.split()


def job():
    with open("logs/app.log") as file:
        return sum(len(parse(line)) for line in file)


with cProfile.Profile() as profile:
    total = job()
stats = pstats.Stats(profile, stream=io.StringIO()).sort_stats("cumulative").print_stats(3)
print(total, {name: row.ncalls for name, row in sorted(stats.get_stats_profile().func_profiles.items()) if name in ("job", "parse")})
print(timeit.timeit(job, number=2) > 0)
seen = []


def trace(frame, event, argument):
    seen.append((event, frame.f_lineno))
    return trace


sys.settrace(trace)
parse("a b")
sys.settrace(None)
print(seen)
