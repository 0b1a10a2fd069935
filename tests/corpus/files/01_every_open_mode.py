import os


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__)


for mode in ["r", "w", "a", "x", "r+", "w+", "a+", "x+"]:
    for kind in ["", "b"]:
        for buffering in [-1, 0, 3] if kind else [-1, 1]:
            with open("f.txt", "w") as seed:
                seed.write("one\ntwo\nthree\n")
            if "x" in mode:
                os.remove("f.txt")
            data = b"NEW\n" if kind else "NEW\n"
            with open("f.txt", mode + kind, buffering) as f:
                print("==", f.mode, type(f).__name__, f.readable(), f.writable(), f.seekable(), f.tell(), f)
                attempt("readline", f.readline)
                attempt("write", lambda: f.write(data))
                attempt("tell", f.tell)
                attempt("seek", lambda: f.seek(2))
                attempt("read", lambda: f.read(4))
                attempt("writelines", lambda: f.writelines([data, data]))
                attempt("truncate", f.truncate)
                attempt("end", lambda: f.seek(0, os.SEEK_END))
            attempt("closed", f.read)
            print(open("f.txt", "rb").read())
