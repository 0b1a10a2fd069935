import glob
import os
import pickle
import stat


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


os.makedirs("d/e/f")
fd = os.open("d/file", os.O_RDWR | os.O_CREAT, 0o640)
top = os.open("d", os.O_RDONLY | os.O_DIRECTORY)
print(os.writev(fd, [b"abc", b"def"]), os.pwrite(fd, b"X", 1), os.pread(fd, 3, 0), os.lseek(fd, 0, os.SEEK_CUR))
copy = os.dup(fd)
os.lseek(copy, 2, 0)
print(os.read(fd, 2), os.read(copy, 9), os.path.sameopenfile(fd, copy), os.get_inheritable(fd), os.isatty(fd))
os.set_inheritable(fd, True)
os.set_blocking(fd, False)
print(os.get_inheritable(fd), os.get_blocking(fd), os.get_inheritable(copy))
os.close(copy)
attempt("closed twice", lambda: os.close(copy))
os.truncate(fd, 4)
os.chmod(fd, 0o600)
os.utime(fd, ns=(5, 1_700_000_000_123_456_789))
result = os.stat(fd)
print(result.st_size, oct(result.st_mode), result.st_mtime, result.st_mtime_ns, result[stat.ST_MTIME], len(result))
print(pickle.loads(pickle.dumps(result)) == result, repr(result).count("st_"))
print(os.stat_result(range(10)), os.terminal_size((3, 4)))
os.symlink("file", "link", dir_fd=top)
os.link("link", "hard", src_dir_fd=top, dst_dir_fd=top)
os.link("d/link", "d/hard2")
os.link("d/link", "d/hard3", follow_symlinks=False)
print([os.path.islink("d/" + name) for name in ["hard", "hard2", "hard3"]])
os.utime("link", (1, 2), dir_fd=top, follow_symlinks=False)
print(os.readlink("link", dir_fd=top), os.lstat("link", dir_fd=top).st_mtime, os.access("file", os.R_OK, dir_fd=top))
os.replace("hard", "e/moved", src_dir_fd=top, dst_dir_fd=top)
os.chown("file", -1, -1, dir_fd=top)
print(sorted(os.listdir(top)), sorted((e.name, e.path, e.is_dir(), e.stat().st_nlink > 0) for e in os.scandir(top)))
print(sorted((path, sorted(dirs), sorted(files)) for path, dirs, files, _ in os.fwalk("d")))
print(sorted(glob.glob("**/f*", dir_fd=top, recursive=True)), sorted(glob.iglob("*", root_dir="d/e")))
with open("new", "w", opener=lambda path, flags: os.open(path, flags, 0o600, dir_fd=top)) as f:
    print(os.sendfile(f.fileno(), fd, 0, 3))
with open(fd, closefd=False) as f:
    print(f.name == fd, f.seek(0), f.read())
home = os.open(".", os.O_PATH)
os.chdir(top)
print(os.path.basename(os.getcwd()), os.path.relpath("e/f", "e"))
os.fchdir(home)
os.renames("d/e/f", "x/y/z")
os.removedirs("x/y/z")
previous = os.umask(0o077)
os.mkdir("private")
print(oct(previous), oct(os.umask(previous)), os.pathconf(".", "PC_NAME_MAX"), os.fpathconf(fd, os.pathconf_names["PC_NAME_MAX"]))
print(os.sysconf(os.sysconf_names["SC_PAGE_SIZE"]), os.statvfs(".").f_namemax, os.strerror(2), os.linesep.encode())
for name in ["supports_dir_fd", "supports_fd", "supports_follow_symlinks", "supports_effective_ids"]:
    print(name, sorted(function.__name__ for function in getattr(os, name) if function.__name__ != "execve"))
attempt("stat None", lambda: os.stat(None))
attempt("remove None", lambda: os.remove(None))
attempt("exists", lambda: (os.path.exists(999), os.path.isdir(top), os.path.isfile("")))
attempt("mkdir nul", lambda: os.mkdir("a\0"))
attempt("write str", lambda: os.write(fd, "text"))
attempt("chmod str", lambda: os.chmod("d", "755"))
attempt("getsize", lambda: os.path.getsize("gone"))
attempt("environ", lambda: os.environ.update(N=1))
os.environ["NAME"] = "é"
print(os.path.expandvars("$NAME/${NOPE}"), os.environb[b"NAME"], os.getenv("NOPE", "default"))
read, write = os.open("d/file", os.O_RDONLY), os.open("d/file", os.O_WRONLY | os.O_APPEND)
attempt("read only", lambda: os.write(read, b"x"))
attempt("write only", lambda: os.read(write, 1))
attempt("ftruncate", lambda: os.ftruncate(read, 0))
attempt("negative", lambda: os.lseek(read, -1, 0))
