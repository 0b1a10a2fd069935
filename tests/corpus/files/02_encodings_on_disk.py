import codecs
import io
from pathlib import Path


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


TEXT = "naïve café € 日本語 Привет 😀\nsecond line\n"
NAMES = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-be utf-7 latin-1 ascii cp1252 cp1251 cp437 mac_roman
iso8859_15 koi8_r shift_jis cp932 euc_jp gbk gb18030 big5 euc_kr unicode_escape raw_unicode_escape""".split()
for name in NAMES:
    path = Path(name + ".txt")
    attempt(name, lambda: path.write_text(TEXT, encoding=name))
    path.write_text(TEXT, encoding=name, errors="replace")
    with path.open("a", encoding=name, errors="xmlcharrefreplace") as f:
        f.write("more é\n")
    with path.open(encoding=name) as f:
        first = f.readline()
        mark = f.tell()
        rest = f.read()
        f.seek(mark)
        print(ascii(first), ascii(rest), f.read() == rest, f.encoding, path.stat().st_size)

Path("bad.txt").write_bytes(b"ok \xff\xfe caf\xe9 \xe2\x82 \x81 end\xe2")
for encoding in ["utf-8", "ascii", "cp1252", "utf-16", "shift_jis"]:
    for errors in ["strict", "ignore", "replace", "backslashreplace", "surrogateescape"]:
        attempt(f"{encoding} {errors}", lambda: Path("bad.txt").read_text(encoding, errors))
Path("copy.txt").write_text(Path("bad.txt").read_text(errors="surrogateescape"), errors="surrogateescape")
attempt("unknown", lambda: open("bad.txt", encoding="klingon"))
attempt("surrogate", lambda: Path("s.txt").write_text("a\ud800"))
attempt("locale", lambda: open("bad.txt", encoding="locale").encoding.lower())
with codecs.open("legacy.txt", "w", "utf-16") as f:
    f.write(TEXT)
with codecs.open("legacy.txt", "r", "utf-16") as f:
    print(f.readlines())
with io.TextIOWrapper(open("legacy.txt", "rb"), "utf-16") as f:
    print([f.read(3), f.read(20), f.read()])
