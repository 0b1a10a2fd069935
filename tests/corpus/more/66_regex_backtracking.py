import copy
import pickle
import re

for pattern, text in [
    (r"(?:a|ab|b){2}", "abb"),
    (r"(?:(a)(?!b)|ab)", "ab"),
    (r"(?:(?:ab)?c)??d", "ccd"),
    (r"(a*)+?b", "aac"),
    (r"(?:.*\n?)*?END", "one\ntwo"),
    (r"(?:(?:#.*)?\n){2,}?(\w+)", "\nx\n# é\n\ny"),
    (r"(\d{1,3}\.?){4}", "10.0.200.1"),
    (r"(?<=é)(?P<word>\w+)(?: (?P=word))*+", "éab ab ab"),
]:
    print(re.fullmatch(pattern, text), [(found.regs, found.lastindex, found.lastgroup) for found in re.finditer(pattern, text)])

word = re.compile(r"(?P<first>\w)\w*", re.I | re.M)
found = word.search("é 日本語 x\udc80", 1, 4)
print(found, found.pos, found.endpos, word.search("abc", -5, 99), word.search("abc", 2, 1), word.findall("ab cd", 1))
print(word.sub(r"\g<first>.", "a b", count=-1), word.split("a b", maxsplit=-1), ascii(word.sub("\ud800", "é\udc80")))
print(word, word.groupindex, copy.deepcopy(word) is word, pickle.loads(pickle.dumps(word)) == word, re.Match[str])
print(re.sub(rb"(\xe9)", bytearray(rb"<\1>"), bytearray(b"caf\xe9")), re.findall(rb"(?iL)[A-C]", memoryview(b"abd")))
print(re.Scanner([(r"\d+", lambda _, text: int(text)), (r"\s+", None)]).scan("1 22 x"), re.match("(?:a|b)*", "ab" * 9000).end())
for attempt in [lambda: found[2], lambda: found.span("second"), lambda: word.sub(b"x", "a"), lambda: re.sub(b"a", lambda _: "b", b"a")]:
    try:
        attempt()
    except (IndexError, TypeError) as error:
        print(type(error).__name__)
