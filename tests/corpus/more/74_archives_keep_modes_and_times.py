import io
import os
import shutil
import tarfile
import zipfile
from compression import zstd
from pathlib import Path

DATA = b"".join(b"row %d of the table\n" % (number * number % 977) for number in range(30000))
member = tarfile.TarInfo("bin/tool")
member.size, member.mode, member.mtime, member.uid, member.gid = len(DATA), 0o750, 1_000_000_000, 4321, 4321
with tarfile.open("/tmp/tools.tar.zst", "w:zst") as archive:
    archive.addfile(member, io.BytesIO(DATA))
shutil.unpack_archive("/tmp/tools.tar.zst", "/tmp/unpacked", filter="tar")
status = os.stat("/tmp/unpacked/bin/tool")
print(oct(status.st_mode), status.st_mtime, Path("/tmp/unpacked/bin/tool").read_bytes() == DATA)
os.remove("/tmp/tools.tar.zst")
shutil.rmtree("/tmp/unpacked")

buffer = io.BytesIO()
with zipfile.ZipFile(buffer, "w", zipfile.ZIP_ZSTANDARD) as archive:
    archive.writestr("table", DATA)
print(zipfile.ZipFile(buffer).read("table") == DATA, len(buffer.getvalue()) < len(DATA) // 10)

print(zstd.decompress(bytes.fromhex("28b52ffd200529000068656c6c6f")))
packed = zstd.compress(DATA, options={zstd.CompressionParameter.checksum_flag: 1})
print(zstd.get_frame_info(packed), zstd.get_frame_size(packed + b"more") == len(packed))
with zstd.open(io.BytesIO(packed * 2), "rt") as text:
    print(sum(1 for _ in text))
reader = zstd.ZstdDecompressor()
print(reader.decompress(packed + b"rest", 5), reader.needs_input, len(reader.decompress(b"")), reader.eof, reader.unused_data)
for damaged in packed[:-1], packed[:-1] + bytes([packed[-1] ^ 1]), b"plain text":
    try:
        zstd.decompress(damaged)
    except zstd.ZstdError as error:
        print(error)

lines = DATA.splitlines()[:2000]
trained = zstd.train_dict(lines, 1000)
for dictionary in trained, trained.as_prefix, zstd.finalize_dict(trained, lines, 1000, 3):
    print(zstd.decompress(zstd.compress(lines[7], zstd_dict=dictionary), dictionary))
