import re

text = "Größe=12px; color=#FFF; İd=ǅ\nname = 'a b'\r\n\n末尾=3"
print(re.sub(r"(?P<k>\w+)=(\w+)?", r"\g<k>:\2\n", text), re.subn(r"x*", "-", "axbc"), re.split(r"\b|;", "a b;c"))
print(re.sub(r"\d+", lambda m: str(int(m[0]) * 2) if m[0] != "3" else None, text), re.sub(rb"a", lambda m: None, b"cat"))
print(re.compile("a").subn(repl=lambda m: None, string="banana", count=2), re.findall(r"(?m)^\s*$|(?<==)\S+$", text))
print(re.findall(r"(?i)größe|ǆ|[k-s]+", text), re.findall(r"(?a)\w+", text), re.escape(text))
found = re.search(r"(?x) (?P<key>name) \s*+ = \s* (?P<q>['\"])? (?>(.*?)(?(q)(?P=q)|$))", text)
print(found, found.groupdict(), found.lastgroup, found.lastindex, found.regs, found.expand(r"\3\1"))
word = re.compile(r"\w+")
print([m.span() for m in word.finditer(text, 3, 14)], word.match(text, 1), word.fullmatch(text, endpos=5))
for pattern in ["(a", "a**", "[z-a]", r"(?<=a+)b", r"\p{L}", "(?P<1>a)"]:
    try:
        re.compile(pattern)
    except re.PatternError as error:
        print(error, error.pos)
for attempt in [lambda: re.sub("a", r"\1", "a"), lambda: re.sub("a", r"C:\data", "a"), lambda: re.match("a", None), lambda: re.match("a", b"a")]:
    try:
        attempt()
    except Exception as error:
        print(type(error).__name__, error)
