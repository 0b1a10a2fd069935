import os
from pathlib import Path, PurePosixPath


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


root = Path("proj")
for name in ["src/a.py", "src/pkg/__init__.py", "src/pkg/b.PY", "docs/read me.md", ".hidden/x", "data/é.csv"]:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(name)
(root / "link").symlink_to("src", target_is_directory=True)
(root / "broken").symlink_to("nowhere")
(root / "hard").hardlink_to(root / "src/a.py")
for pattern in ["*", "**", "**/*.py", "*/", "**/", "src/../d*/*", "[!s]*/*", "link/*"]:
    print(pattern, sorted(map(str, root.glob(pattern))))
print(sorted(map(str, root.rglob("*.py", case_sensitive=False, recurse_symlinks=True))))
for top, folders, files in root.walk():
    folders.sort()
    print(top, folders, sorted(files))
for path in sorted(root.iterdir()):
    info = path.info
    print(path, path.exists(), path.is_file(), path.is_dir(), path.is_symlink(), path.is_mount(), info.is_dir())
print((root / "link/pkg/..").resolve().relative_to(Path.cwd()), (root / "hard").samefile(root / "link/a.py"))
attempt("readlink", lambda: (root / "broken").readlink())
attempt("copy", lambda: (root / "src").copy(root / "src2", preserve_metadata=True))
attempt("copy file", lambda: (root / "src/a.py").copy(root / "c.py"))
attempt("copy link", lambda: (root / "link").copy(root / "link2", follow_symlinks=False))
attempt("copy_into", lambda: (root / "c.py").copy_into(root / "docs"))
attempt("copy to itself", lambda: (root / "c.py").copy(root / "c.py"))
attempt("move", lambda: (root / "src2").move(root / "lib"))
attempt("move_into", lambda: (root / "c.py").move_into(root / "lib"))
attempt("touch", lambda: (root / "hard").touch(exist_ok=False))
attempt("touch new", lambda: (root / "stamp").touch(0o600))
attempt("mkdir", lambda: (root / "hard/x").mkdir(parents=True))
attempt("mkdir file", lambda: (root / "hard").mkdir(exist_ok=True))
attempt("unlink", lambda: (root / "docs").unlink())
attempt("rmdir", lambda: (root / "docs").rmdir())
attempt("rename", lambda: (root / "gone").rename("x"))
attempt("iterdir", lambda: list((root / "hard").iterdir()))
attempt("bytes", lambda: (root / "hard").write_text(b"x"))
attempt("nul", lambda: (Path("a\0").exists(), Path("x" * 300).exists()))
attempt("stat nul", lambda: Path("a\0").stat())
(root / "stamp").chmod(0o755)
print(oct((root / "stamp").stat().st_mode), os.access(root / "stamp", os.X_OK), bool((root / "stamp").owner()))
print(Path("~").expanduser() == Path.home(), Path.from_uri(root.absolute().as_uri()).name, PurePosixPath("a/b").parts)
print(Path(os.devnull).write_text("x"), Path(os.devnull).read_text(), Path(os.devnull).is_char_device())
