import argparse
import contextlib
import getopt
import shlex
import sys
from pathlib import Path

parser = argparse.ArgumentParser(prog="tool", description="Tidy a project.", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
parser.add_argument("-v", "--verbose", action="count", default=0, help="say more")
commands = parser.add_subparsers(dest="command", required=True)
fix = commands.add_parser("fix", help="rewrite files")
fix.add_argument("paths", nargs="+", type=Path)
fix.add_argument("--backup", action=argparse.BooleanOptionalAction, default=True)
fix.add_argument("--width", type=int, choices=[80, 100])
Path("USAGE.txt").write_text(parser.format_help() + fix.format_help())
for line in ["-vv fix 'a b' c --no-back --width=80", "fix", "fix a --width x", "nope"]:
    with contextlib.redirect_stderr(sys.stdout):
        try:
            print(parser.parse_args(shlex.split(line)))
        except SystemExit as stop:
            print("exit", stop.code)
print(getopt.gnu_getopt(["a", "-o", "x", "--all"], "o:", ["all"]), shlex.join(["it's", "$x", "plain"]))
