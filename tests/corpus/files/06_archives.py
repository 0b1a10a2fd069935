import bz2
import gzip
import io
import lzma
import os
import shutil
import tarfile
import zipfile
from pathlib import Path


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


for name in ["site/index.html", "site/css/é.css", "site/" + "long" * 30 + ".txt"]:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(name * 50)
os.chmod("site/index.html", 0o755)
os.symlink("index.html", "site/home")
for kind in ["zip", "tar", "gztar", "bztar", "xztar"]:
    archive = shutil.make_archive("pack", kind, "site")
    shutil.unpack_archive(archive, "out_" + kind)
    print(os.path.basename(archive), sorted(os.listdir("out_" + kind)), tarfile.is_tarfile(archive))
    os.remove(archive)

for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]:
    with zipfile.ZipFile("a.zip", "w", method) as z:
        z.write("site/index.html", "index.html")
        z.mkdir("empty")
    with zipfile.ZipFile("a.zip", "a", method) as z, z.open("notes/n.txt", "w") as f:
        f.write(b"line\n" * 1000)
    with zipfile.ZipFile("a.zip") as z:
        print(z.testzip(), [(i.filename, i.file_size, i.CRC, oct(i.external_attr >> 16)) for i in z.infolist()])
        print(len(io.TextIOWrapper(z.open("notes/n.txt")).readlines()), [p.name for p in zipfile.Path(z).iterdir()])
        attempt("member", lambda: z.read("nope"))
os.remove("a.zip")
attempt("not a zip", lambda: zipfile.ZipFile("site/index.html"))

with tarfile.open("a.tar", "w") as tar:
    member = tarfile.TarInfo("../escape")
    tar.addfile(member, io.BytesIO())
with tarfile.open("a.tar", "a") as tar:
    tar.add("site/css")
with tarfile.open("a.tar", "r|*") as tar:
    print([(m.name, m.size, m.isdir()) for m in tar])
try:
    tarfile.open("a.tar").extractall("safe")
except tarfile.OutsideDestinationError as error:
    print("refused", error.tarinfo.name)
os.remove("a.tar")

for module in [gzip, bz2, lzma]:
    with module.open("log.z", "wt", encoding="utf-8") as f:
        f.writelines(f"é {n}\n" for n in range(20000))
    with module.open("log.z", "at") as f:
        f.write("appended\n")
    with module.open("log.z", "rt") as f:
        lines = f.readlines()
    with module.open("log.z") as f:
        f.seek(100000)
        print(len(lines), lines[-1:], f.read(9), f.seek(3), f.readline())
    Path("log.z").write_bytes(Path("log.z").read_bytes()[:200])
    attempt("cut short", lambda: module.open("log.z").read())
    attempt("plain", lambda: module.open("site/index.html").read())
os.remove("log.z")
