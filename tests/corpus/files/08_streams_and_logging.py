import contextlib
import fileinput
import io
import logging
import logging.handlers
import os
import sys
from pathlib import Path


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


print(sys.stdin.read(), list(sys.stdin), sys.stdin.isatty(), sys.stdout.isatty(), sys.stdout.encoding, sys.stdout.name)
print(sys.stdout.fileno(), sys.stdout.mode, sys.stdout.writable(), sys.stdin.buffer.read(), sys.getfilesystemencoding())
attempt("input", lambda: input("name? "))
print("a", "b", sep="", end="", flush=True)
sys.stdout.buffer.write(b" bytes\n")
sys.stdout.buffer.flush()
os.write(1, b"descriptor\n")
sys.stdout.reconfigure(encoding="ascii", errors="backslashreplace", line_buffering=True)
print("é")
sys.stdout = io.TextIOWrapper(sys.stdout.detach(), encoding="utf-8", line_buffering=True)
print("é again")
with open("captured.txt", "w") as f, contextlib.redirect_stdout(f):
    print("into the file")
saved = os.dup(1)
with open("low.txt", "w") as f:
    os.dup2(f.fileno(), 1)
    print("below Python")
    os.dup2(saved, 1)
with open(sys.stdout.fileno(), "w", closefd=False) as again:
    print("reopened", file=again)

Path("a.cfg").write_text("x=1\ny=2\n")
Path("b.cfg").write_text("x=3")
os.chmod("b.cfg", 0o700)
with fileinput.input(["a.cfg", "b.cfg"], inplace=True, backup=".bak") as lines:
    for line in lines:
        print(lines.filelineno(), line.replace("x", "z"), end="")

log = logging.getLogger("job")
log.setLevel(logging.DEBUG)
for handler in [
    logging.handlers.RotatingFileHandler("job.log", maxBytes=120, backupCount=2),
    logging.handlers.MemoryHandler(100, target=logging.FileHandler("late.log", delay=True)),
    logging.StreamHandler(sys.stdout),
]:
    handler.setFormatter(logging.Formatter("%(levelname)s %(module)s %(funcName)s:%(lineno)d %(threadName)s %(message)s"))
    log.addHandler(handler)


def step(number):
    log.info("step %d", number)


for number in range(5):
    step(number)
logging.basicConfig(stream=sys.stdout, format="%(filename)s %(lineno)d %(name)s %(message)s")
logging.warning("from the root")
sys.stdout = open("rest.txt", "w")
print("never closed")
