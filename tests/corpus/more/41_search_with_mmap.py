import mmap
import re

with open("logs/app.log", "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
    print(len(view), view.find(b"WARNING"), view.rfind(b"INFO"), view[:10], view[3], view.readline(), view.tell())
    print(len(re.findall(rb"SKU-\d+", view)), sum(1 for _ in iter(view.readline, b"")))
    try:
        view[0] = 1
    except TypeError as error:
        print(error)
with open("VERSION", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
    view[0:1] = b"2"
    view.seek(2)
    view.write(b"0.0")
    view.flush()
try:
    with open("logs/worker.log", "rb") as file:
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
except ValueError as error:
    print(error)
