import fileinput
import fnmatch
import glob
import linecache
import os
from pathlib import PurePath, PureWindowsPath

with fileinput.input(sorted(glob.glob("docs/**/*.md", recursive=True))[1:4], inplace=True, backup=".orig", encoding="utf-8") as source:
    for line in source:
        print(f"<!-- {os.path.basename(source.filename())} -->\n" * source.isfirstline() + line.rstrip())
print(sorted(glob.glob("**/*.orig", root_dir="docs", recursive=True)), repr(linecache.getline("README.md", 3)))
print(fnmatch.filter(sorted(os.listdir("config")), "[!c]*.*.json"), glob.translate("src/**/*.py", recursive=True))
print(PurePath("a/b.tar.gz").suffixes, PurePath("a/b").relative_to("a/c", walk_up=True), PurePath("a/b/c.py").full_match("**/*.py"))
print(PureWindowsPath(r"C:\Users\x\..\y.txt").as_posix(), os.path.commonpath(["a/b/c", "a/b/d"]), os.path.normpath("a//./b/../c"))
