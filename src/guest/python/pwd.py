"""A user database that holds only the script's own, made-up user."""

import os
from collections import namedtuple

struct_passwd = namedtuple(
    "struct_passwd", ["pw_name", "pw_passwd", "pw_uid", "pw_gid", "pw_gecos", "pw_dir", "pw_shell"]
)


def getpwall() -> list[struct_passwd]:
    return [struct_passwd(os.getlogin(), "x", os.getuid(), os.getgid(), "", os.getenv("HOME", "/tmp"), "/bin/sh")]


def getpwuid(uid: int) -> struct_passwd:
    if uid != os.getuid():
        raise KeyError(f"getpwuid(): uid not found: {uid}")
    return getpwall()[0]


def getpwnam(name: str) -> struct_passwd:
    if name != os.getlogin():
        raise KeyError(f"getpwnam(): name not found: {name!r}")
    return getpwall()[0]
