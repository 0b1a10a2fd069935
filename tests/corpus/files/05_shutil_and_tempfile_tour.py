import filecmp
import os
import shutil
import stat
import tempfile
from pathlib import Path


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


for name in ["a/one.txt", "a/b/two.log", "a/b/c/three.txt", "a/__pycache__/x.pyc"]:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(name * 3)
Path("a/big.bin").write_bytes(bytes(range(256)) * 9000)
os.symlink("one.txt", "a/link")
os.chmod("a/one.txt", 0o750)
os.utime("a/one.txt", (1e9, 1.5e9))
attempt("copy2", lambda: (shutil.copy2("a/one.txt", "kept.txt"), os.path.getmtime("kept.txt")))
attempt("copy", lambda: (shutil.copy("a/big.bin", "."), filecmp.cmp("big.bin", "a/big.bin", shallow=False)))
attempt("same", lambda: shutil.copy("kept.txt", "kept.txt"))
attempt("folder", lambda: shutil.copy("a", "z"))
attempt("no parent", lambda: shutil.copy("kept.txt", "no/such/"))
attempt("tree", lambda: shutil.copytree("a", "t", symlinks=True, ignore=shutil.ignore_patterns("*.log", "__py*")))
attempt("again", lambda: shutil.copytree("a", "t"))
attempt("merge", lambda: shutil.copytree("a/b", "t/b", dirs_exist_ok=True))
attempt("linked", lambda: shutil.copytree("a/b", "h", copy_function=os.link))
compared = filecmp.dircmp("a", "t")
print(compared.same_files, compared.left_only, compared.diff_files, compared.common_dirs)
attempt("into itself", lambda: shutil.move("t", "t/b"))
attempt("move", lambda: shutil.move("kept.txt", "t"))
attempt("rmtree link", lambda: shutil.rmtree("a/link"))
attempt("rmtree file", lambda: shutil.rmtree("big.bin"))
attempt("rmtree missing", lambda: shutil.rmtree("gone", onexc=lambda f, p, e: print(f.__name__, p, e.errno)))
attempt("rmtree", lambda: (shutil.rmtree("h"), shutil.rmtree.avoids_symlink_attacks))
print(shutil.which("one.txt", path="a"), shutil.which("no-such-program"), shutil.disk_usage(".").free > 0)
print(shutil.get_terminal_size((91, 7)), stat.filemode(os.stat("t/one.txt").st_mode))

with tempfile.TemporaryDirectory(prefix="job-") as folder:
    shutil.copytree("a", Path(folder, "a"))
    shutil.move(Path(folder, "a"), "from_tmp")
print(os.path.exists(folder))
with tempfile.NamedTemporaryFile("w", dir=".", suffix=".tmp", delete=False) as f:
    f.write("atomic")
os.replace(f.name, "atomic.txt")
with tempfile.NamedTemporaryFile("w+", delete_on_close=False) as f:
    f.write("kept a while")
    f.close()
    shutil.copyfile(f.name, "while.txt")
with tempfile.TemporaryFile() as f:
    f.write(b"nameless")
    f.seek(0)
    print(f.read(), type(f.name).__name__, os.fstat(f.fileno()).st_nlink)
with tempfile.SpooledTemporaryFile(10, "w+") as f:
    f.write("more than ten\n")
    f.seek(0)
    print(f.read(), f._rolled)
fd, name = tempfile.mkstemp(text=True)
with os.fdopen(fd, "w") as f:
    f.write("moved across")
shutil.move(name, "across.txt")
forgotten = tempfile.TemporaryDirectory(dir=".")
unclosed = tempfile.NamedTemporaryFile(dir=".")
