import io
from pathlib import Path

for contents in b"", b"one\ntwo\n":
    for mode in "rb", "r+b", "a+b", "memory":
        for whence in io.SEEK_SET, io.SEEK_CUR, io.SEEK_END:
            Path("log").write_bytes(contents)
            with io.BytesIO(contents) if mode == "memory" else open("log", mode) as file:
                file.seek(0)
                file.readline()
                try:
                    print(mode, whence, file.seek(-1024, whence), end=" ")
                except (OSError, ValueError) as error:
                    print(mode, whence, type(error).__name__, end=" ")
                print(file.tell(), file.read(1), end=" ")
                if file.writable():
                    file.write(b"new\n")
                print(file.seek(0, io.SEEK_END) and file.seek(-2, io.SEEK_CUR), file.read())
            print(Path("log").read_bytes())
