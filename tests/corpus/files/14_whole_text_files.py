import io
import os
from pathlib import Path
from unittest import mock


def attempt(action):
    try:
        print(ascii(action()))
    except (OSError, ValueError, TypeError) as error:
        print(type(error).__name__, ascii(str(error)))


path = Path("a.txt")
for data in [b"", b"one\r\ntwo\rthree\n\r", b"\xef\xbb\xbfcaf\xc3\xa9", b"ok\n\xff", b"cut \xc3", b"\xed\xa0\x80", b"x\r" * 70000]:
    path.write_bytes(data)
    for options in [{}, {"encoding": "utf-8"}, {"errors": "replace"}, {"newline": ""}, {"encoding": "utf-8-sig"}]:
        attempt(lambda: (len(text := path.read_text(**options)), text[:20]))

for text in ["", "é\r\n\U0001f600\n", "a\udce9", b"bytes"]:
    for options in [{}, {"newline": "\r\n"}, {"errors": "surrogateescape"}]:
        path.write_bytes(b"before")
        attempt(lambda: path.write_text(text, **options))
        print(path.read_bytes())

os.mkdir("folder")
first = os.open(path, os.O_RDONLY)
os.close(first)
for name in ["folder", "missing/a", "a.txt/b", "nul\0"]:
    attempt(Path(name).read_text)
    attempt(lambda: Path(name).write_text("x"))
print(os.open(path, os.O_RDONLY) == first, Path(os.devnull).write_text("x"), ascii(Path(os.devnull).read_text()))


class Shouting(Path):
    def open(self, *args, **options):
        return io.StringIO("LOUD")


print(Shouting("missing").read_text())
for target in ["pathlib.Path.open", "io.open"]:
    with mock.patch(target, mock.mock_open(read_data="mocked")):
        print(path.read_text())
        path.write_text("never written")
print(path.read_bytes())

pieces = ["", ".", "..", "/", "//", "///", "a", "a/", "./b//c/.", "//host/x", "é\udce9", ".hidden"]
for first in pieces:
    print(ascii([str(Path(first, second)) for second in pieces]), ascii(os.fspath(Path(first) / Path("x", first))))
print(Path(), Path("a/b").parent.parent, Path("/a").parent, Path("a.txt").with_suffix(""), sorted(map(str, Path().glob("*"))))
