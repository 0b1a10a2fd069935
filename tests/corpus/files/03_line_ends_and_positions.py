import io
from pathlib import Path


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


Path("mixed.txt").write_bytes(b"a\nb\r\nc\rd\x0be\r\r\n\xc3\xa9\r")
for newline in [None, "", "\n", "\r", "\r\n"]:
    with open("mixed.txt", newline=newline) as f:
        print(repr(newline), list(f), f.newlines)
    with open("mixed.txt", newline=newline) as f:
        marks = [f.tell() for _ in iter(f.readline, "")]
        print([(f.seek(mark) == mark, f.readline()) for mark in marks])
    with open("mixed.txt", newline=newline) as f:
        print(list(iter(lambda: f.read(1), "")))
    with open("out.txt", "w", newline=newline) as f:
        print(f.write("x\ny\r\nz\r"))
    print(Path("out.txt").read_bytes())
attempt("bad newline", lambda: open("mixed.txt", newline="x"))

# Line ends and characters that straddle the buffers.
Path("long.txt").write_bytes((b"x" * 8191 + b"\r\n" + "é".encode() * 40000 + b"\r\n") * 3)
with open("long.txt") as f:
    print([(len(line), f.tell()) for line in iter(f.readline, "")])
with open("long.txt") as f:
    next(f)
    attempt("tell while iterating", f.tell)
    attempt("relative seek", lambda: f.seek(-1, 2))
    print(len(f.readlines(10)), len(f.readline(5)), len(f.read()))
with open("long.txt", "rb") as f:
    f.seek(-4, 2)
    print(f.read(), f.read(), f.seek(5), f.peek(1)[:1], f.read1(2), f.readinto(bytearray(70000)), f.tell())

Path("edit.txt").write_text("alpha\nbeta\ngamma\n")
with open("edit.txt", "r+") as f:
    lines = f.readlines()
    f.seek(0)
    f.truncate()
    f.writelines(reversed(lines[1:]))
with open("edit.txt", "r+") as f:
    f.readline()
    f.seek(f.tell())
    f.write("B")
with open("edit.txt", "r+") as f:
    f.readline()
    f.write("after a line\n")
    f.truncate()
    print(f.tell(), repr(f.read()))
with open("edit.txt", "r+") as f:
    for line in f:
        f.write("while iterating\n")
with open("edit.txt", "r+") as f:
    f.read(2)
    f.truncate()
print(Path("edit.txt").read_bytes())
with open("edit.txt", "r+") as f:
    f.read()
    f.truncate(0)
    f.write("hole")
print(Path("edit.txt").read_bytes())
with open("config.txt", "w") as f:
    f.reconfigure(newline="\r\n", encoding="latin-1", line_buffering=True)
    print("é", 1, sep="|", file=f)
    print(Path("config.txt").read_bytes(), f.line_buffering, f.write_through, f.errors)
f = open("config.txt")
raw = f.detach()
attempt("detached", f.read)
print(raw.read(), raw.name, raw.raw.mode, isinstance(raw.raw, io.RawIOBase), isinstance(f, io.TextIOBase))
attempt("text to binary", lambda: open("t", "wb").write("x"))
attempt("binary to text", lambda: open("t", "w").write(b"x"))
attempt("number to text", lambda: open("t", "w").write(3))
attempt("None", lambda: open(None))
attempt("float", lambda: open(1.5))
attempt("empty", lambda: open(""))
attempt("folder", lambda: open("."))
attempt("Path missing", lambda: open(Path("no/such")))
attempt("nul", lambda: open("a\0b"))
attempt("mode", lambda: open("t", "rw"))
