import codecs
from pathlib import Path

text = "Crème €5 Ελλάδα Привет 在庫 한글 😀"
for name in ["cp1252", "latin-1", "cp437", "mac-roman", "iso8859-7", "cp1251", "shift_jis", "euc-kr", "gb18030", "big5", "iso2022_jp", "utf-7", "utf-32", "utf-8-sig"]:
    print(name, text.encode(name, "replace").hex()[:40], text.encode(name, "ignore").decode(name))
for handler in ["xmlcharrefreplace", "backslashreplace", "namereplace"]:
    print(text[:9].encode("ascii", handler))
raw = Path("data/legacy_latin1.csv").read_bytes()
print([ascii(raw.decode("utf-8", handler)) for handler in ["replace", "ignore", "backslashreplace", "surrogateescape"]])
for attempt in [lambda: raw.decode(), lambda: text.encode("cp1252"), lambda: b"\x81".decode("cp1252"), lambda: b"a".decode("utf-16"), lambda: "\ud800".encode()]:
    try:
        attempt()
    except UnicodeError as error:
        print(error, error.start, error.end)
decoder = codecs.getincrementaldecoder("utf-8")()
print([decoder.decode(bytes([byte])) for byte in "é€".encode()], "CrÃ¨me".encode("cp1252").decode(), "bücher.de".encode("idna"))
print(codecs.decode(r"a\tb\u00e9\N{BULLET}", "unicode_escape"), text.encode("unicode_escape"), codecs.encode("abc", "rot13"), codecs.lookup("L1").name)
