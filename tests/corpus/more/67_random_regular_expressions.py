import random
import re
import zlib

chance = random.Random(7)
PLACES = ["^", "$", r"\b", r"\B", r"\Z", "(?<=a)", "(?<!é)"]
ATOMS = ["a", "b", "é", "ab", ".", "[ab]", "[^a]", "[à-ž日]", r"\w", r"\s", r"\n", "A", " "]
REPEATS = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "*+", "++"]


def piece(depth):
    kind = chance.random()
    if kind < 0.1:
        return chance.choice(PLACES)
    if depth and kind < 0.17:
        return chance.choice(["(?=", "(?!"]) + pattern(depth - 1) + ")"
    if depth and kind < 0.55:
        inside = "|".join(pattern(depth - 1) for _ in range(chance.randint(1, 2)))
        return chance.choice(["(", "(", "(?:", "(?>"]) + inside + ")" + chance.choice(REPEATS)
    return chance.choice(ATOMS) + chance.choice(REPEATS)


def pattern(depth):
    return "".join(piece(depth) for _ in range(chance.randint(1, 3)))


# Each line is the digest of what 25 patterns matched.
for _ in range(12):
    results = []
    for _ in range(25):
        compiled = re.compile(chance.choice(["", "", "(?m)", "(?i)", "(?s)"]) + pattern(2))
        for _ in range(5):
            text = "".join(chance.choices("aaabbé\n A", k=chance.randint(0, 8)))
            results.append(([found.regs for found in compiled.finditer(text)], compiled.fullmatch(text), compiled.sub("-", text)))
    print(zlib.crc32(repr(results).encode()))
