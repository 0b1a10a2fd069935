years = {year for year in (2023, 2021, 2022, 2021)}
print(years, list(years), [*years], tuple(years), f"{years}", ",".join(map(str, years)))
lines = set()
for number in (17, 3, 29, 8, 11, 3, 0):
    lines.add(number)
    if len(lines) > 4:
        print(lines)
print([(a, b) for a in {3, 1} | {2} for b in {5, 4}], dict.fromkeys({6, 2, 4}))
first, *rest = {n % 7 for n in range(20, 3, -1)}
print(first, rest, [(a, b) for a in years for b in years if a < b])
kept = set(range(20))
kept.difference_update(n for n in range(20) if n not in (3, 9))
print(kept)
try:
    for number in lines:
        lines.add(number + 1)
except RuntimeError as error:
    print(type(error).__name__)
