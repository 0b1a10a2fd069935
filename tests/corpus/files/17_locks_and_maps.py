import fcntl
import mmap
import os
import re
import threading
import time
from pathlib import Path


def try_lock(file, kind):
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except OSError as error:
        return type(error).__name__
    return "got"


first, second, other = open("lock", "w"), open("lock"), open("other", "w")
for mine in fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN:
    fcntl.flock(second, fcntl.LOCK_UN)
    fcntl.flock(first, mine)
    print([try_lock(file, kind) for file in (second, other) for kind in (fcntl.LOCK_SH, fcntl.LOCK_EX)])
print(try_lock(first, fcntl.LOCK_SH), try_lock(first, 0), fcntl.lockf(first, fcntl.LOCK_EX))
second.close()
with open("lock") as same_number:
    print(try_lock(first.fileno(), fcntl.LOCK_EX), try_lock(same_number, fcntl.LOCK_SH))
first.close()


def count():
    for _ in range(10):
        with open("lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            number = int(Path("count").read_text())
            time.sleep(0.001)
            Path("count").write_text(str(number + 1))


Path("count").write_text("0")
threads = [threading.Thread(target=count) for _ in range(4)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(Path("count").read_text())

version = Path("version")
version.write_text("1.4.2 " + "x" * 9000)
with version.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
    file.seek(re.search(b"4", mapped).start())
    file.write(b"5")
    file.flush()
print(version.read_text()[:6])

with version.open("r+b", 0) as file, mmap.mmap(file.fileno(), 0) as mapped:
    reader = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    file.write(b"2")
    mapped[4:5] = b"0"
    print(mapped[:6], reader[:6])
    with memoryview(mapped) as view:
        view[6:8] = b"vv"
        view[8500] = ord("w")
        os.pwrite(file.fileno(), b"ff", 8)
        mapped[10:11] = b"m"
        view[11] = ord("z")
        os.pwrite(file.fileno(), b"F", 12)
    print(mapped[:14], reader[:14], reader[8499:8502])
    mapped.resize(20)
    os.pwrite(file.fileno(), b"!", 19)
    print(mapped[:])
    reader.close()

with open("lock") as original, open("lock") as rival:
    fcntl.flock(original, fcntl.LOCK_EX)
    duplicate = os.dup(original.fileno())
    original.close()
    print(try_lock(rival, fcntl.LOCK_SH), try_lock(duplicate, fcntl.LOCK_EX))
    fcntl.flock(duplicate, fcntl.LOCK_UN)
    print(try_lock(rival, fcntl.LOCK_EX))

# To read the whole file again after each write would pass the limit on bytes read.
Path("records").write_bytes((b"." * 6000 + b"TODO\n") * 700)
with open("records", "r+b", 0) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
    place, seen = 0, set()
    while (place := mapped.find(b"TODO", place)) >= 0:
        os.pwrite(file.fileno(), b"DONE", place)
        seen.update([mapped[place], mapped[place : place + 4], mapped[place + 3 : place - 1 : -1]])
    print(sorted(map(str, seen)), mapped.rfind(b"DONE"), mapped.readline()[-6:], mapped.read().count(b"DONE"))
