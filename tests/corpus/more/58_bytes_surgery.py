from pathlib import Path

for path in [Path("notes/mixed_endings.txt"), Path("scripts/build.bat"), Path("data/customers_bom.csv")]:
    raw = path.read_bytes()
    print(raw.count(b"\r\n"), raw.splitlines()[:2], raw.isascii(), raw.partition(b"\n")[0].title(), raw.rsplit(maxsplit=1)[-1])
    path.write_bytes(b"\n".join(line.rstrip().expandtabs(4) for line in raw.removeprefix(b"\xef\xbb\xbf").splitlines()) + b"\n")
data = bytearray(b"a\x0bb\x0cc\x1cd \xa0'\"")
print(data.split(), data.splitlines(), data.strip(b"a\""), data.translate(bytes.maketrans(b"ab", b"AB"), b"\x0b"), bytes(data))
data[1:4] = b"--"
del data[::3]
data += b"\0" * 2
data.extend(range(2))
print(data, data.find(0), data.center(16, b"."), bytes.fromhex("de ad"), b"ab".startswith((b"x", b"a")), b"Ab1".swapcase())
