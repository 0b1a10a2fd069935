import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path

data = Path("logs/access.log").read_bytes()
for module in (gzip, bz2, lzma, zlib):
    print(module.__name__, module.decompress(module.compress(data)) == data)
for module in (gzip, bz2, lzma):
    for part in ("é one\n", "two\n"):
        with module.open("parts.tmp", "at", encoding="utf-8") as file:
            file.write(part)
    with module.open("parts.tmp", "rt", encoding="utf-8") as file:
        print(list(file))
    Path("parts.tmp").unlink()
for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
    with zipfile.ZipFile(raw := io.BytesIO(), "w", method) as archive:
        archive.writestr("dir/ü.log", data)
    print(zipfile.Path(raw, "dir/ü.log").read_bytes() == data, zipfile.ZipFile(raw).infolist()[0].CRC)
for suffix in ("gz", "bz2", "xz"):
    with tarfile.open(fileobj=(raw := io.BytesIO()), mode=f"w|{suffix}") as archive:
        archive.add("migrations")
    raw.seek(0)
    print(tarfile.open(fileobj=raw).getnames())
stream = zlib.decompressobj()
print(stream.decompress(zlib.compress(data) + b"tail", 10), len(stream.flush()), stream.unused_data, zlib.adler32(data))
for module in (gzip, bz2, lzma, zlib):
    try:
        module.decompress(b"this is not compressed at all")
    except Exception as error:
        print(type(error).__name__, error)
