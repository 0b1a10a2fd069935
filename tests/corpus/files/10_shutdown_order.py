import atexit
import csv
import io
import json
import os
import shelve
import sys
import threading
import weakref
import zipfile


class Report:
    def __init__(self, name):
        self.file = open(name, "w")

    def __del__(self):
        self.file.write("closed by the finalizer\n")
        self.file.close()


def late():
    threading.main_thread().join()
    print("thread ends")
    open("thread.txt", "w").write("from the thread")


report = Report("report.txt")
json.dump({"a": 1}, open("inline.json", "w"))
rows = csv.writer(open("rows.csv", "w", newline=""))
rows.writerows([[1, 2], [3, 4]])
wrapped = io.TextIOWrapper(io.BufferedWriter(io.FileIO("wrapped.txt", "w")))
wrapped.write("built by hand")
described = os.fdopen(os.open("described.txt", os.O_WRONLY | os.O_CREAT, 0o644), "w")
described.write("from a descriptor")
archive = zipfile.ZipFile("unclosed.zip", "w")
archive.writestr(zipfile.ZipInfo("a.txt"), "text")
journal = open("journal.txt", "a")
atexit.register(lambda: journal.write("exit hook\n"))
atexit.register(print, "registered second, run first")
weakref.finalize(report, print, "finalize")
threading.Thread(target=late).start()
with shelve.open("store") as store:
    store["key"] = [1]
with shelve.open("store") as store:
    print(dict(store))
for name in os.listdir():
    if name.startswith("store"):
        os.remove(name)
sys.exit()
