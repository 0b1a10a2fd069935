"""A group database that holds only the script's own, made-up group."""

import os
from collections import namedtuple

struct_group = namedtuple("struct_group", ["gr_name", "gr_passwd", "gr_gid", "gr_mem"])


def getgrall() -> list[struct_group]:
    return [struct_group(os.getlogin(), "x", os.getgid(), [])]


def getgrgid(gid: int) -> struct_group:
    if gid != os.getgid():
        raise KeyError(f"getgrgid(): gid not found: {gid}")
    return getgrall()[0]


def getgrnam(name: str) -> struct_group:
    if name != os.getlogin():
        raise KeyError(f"getgrnam(): name not found: {name!r}")
    return getgrall()[0]
