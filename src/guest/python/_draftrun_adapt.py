"""Changes the standard-library modules that expect a real machine, as each is imported."""

from __future__ import annotations

import _imp
import _io
import errno

import _draftrun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def adapt(name: str, module: Any) -> None:
    if name == "linecache":
        serve_script_lines(module)
    elif name == "subprocess":
        module.Popen._get_handles = refuse_program
    elif name == "zoneinfo._common":
        load_zones_from_database(module)
    elif name == "zoneinfo._tzpath":
        module.available_timezones = available_timezones
        module.reset_tzpath(())


def serve_script_lines(linecache: Any) -> None:
    """The script is no file of the workspace, even if one has its name."""
    read_file = linecache.updatecache

    def updatecache(filename: str, module_globals: object = None) -> Any:
        source = _draftrun.script_source(filename)
        if source is None:
            return [] if is_built_in(str(filename)) else read_file(filename, module_globals)
        lines = [line + "\n" for line in source.removesuffix("\n").split("\n")]
        linecache.cache[filename] = (len(source), None, lines, filename)
        return lines

    linecache.updatecache = updatecache


def is_built_in(filename: str) -> bool:
    """The modules imported while booting have their own names as file names."""
    return filename.startswith("<frozen ") or (filename.isascii() and _imp.is_frozen(filename))


def refuse_program(process: Any, *streams: object) -> NoReturn:
    """Raise what scripts expect of a program that is not installed, since many have a fallback for it."""
    program = process.args[0] if isinstance(process.args, (list, tuple)) and process.args else process.args
    error = FileNotFoundError(errno.ENOENT, "Programs cannot be started in this sandbox", program)
    raise _draftrun.with_hint(error, _draftrun.NO_PROCESSES)


def load_zones_from_database(common: Any) -> None:
    def load_tzdata(key: str) -> _io.BytesIO:
        data = _draftrun.zone_data(key)
        if data is None:
            raise common.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return _io.BytesIO(data)

    common.load_tzdata = load_tzdata


def available_timezones() -> set[str]:
    return set(_draftrun.zone_names())
