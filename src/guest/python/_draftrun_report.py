"""Describes the exception that a script died of."""

import os
import sys
import traceback

import _draftrun

OWN_FILES = ("<draftrun ", "<frozen importlib._bootstrap", "<frozen _frozen_importlib")

# What the standard library offers for the packages that scripts reach for most.
SUBSTITUTES = {
    "bs4": "html.parser",
    "dateutil": "datetime and zoneinfo",
    "lxml": "xml.etree.ElementTree",
    "numpy": "math and statistics",
    "pandas": "csv, json and statistics",
    "pytest": "unittest",
    "pytz": "zoneinfo",
    "toml": "tomllib",
    "tomli": "tomllib",
}
NETWORK_PACKAGES = {"aiohttp", "httpx", "requests", "urllib3"}


def format_traceback(error: BaseException) -> str:
    """Return the usual traceback, without the frames of draftrun's own code."""
    report = traceback.TracebackException.from_exception(error, compact=True)
    pending: list[traceback.TracebackException | None] = [report]
    while pending:
        if link := pending.pop():
            link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(OWN_FILES)]
            pending += [link.__cause__, link.__context__, *(link.exceptions or ())]
    return "".join(report.format())


def missing_module_hint(error: ModuleNotFoundError) -> str | None:
    name = error.name
    if not name:
        return None
    package = name.partition(".")[0]
    if name in ("_sqlite3", "sqlite3"):
        return "sqlite3 is only available in the worker engine. Use csv or json files, or ask for the worker."
    if package in sys.stdlib_module_names:
        return f"The standard module {name} is not available: there is no network, terminal, process or native code."
    if is_native_extension(name):
        return f"{name} is a native extension, which cannot be loaded. Use a pure-Python package or the standard library."
    if package in sys.modules:
        return None
    if package in NETWORK_PACKAGES:
        return f"{package} is not installed, and there is no network. Work with the files in the workspace."
    substitute = SUBSTITUTES.get(package, "the standard library")
    return (
        f"{package} is not installed, and scripts cannot install packages. Use {substitute}. "
        "For a module of the workspace, put its folder on sys.path."
    )


def is_native_extension(name: str) -> bool:
    """Look only in the package mounts: a listing of the workspace would join the draft's reads."""
    *parents, last = name.split(".")
    for mount in _draftrun.packages():
        try:
            files = os.listdir(os.path.join(mount, *parents))
        except OSError:
            continue
        if any(file.startswith(last + ".") and file.endswith((".so", ".pyd")) for file in files):
            return True
    return False
