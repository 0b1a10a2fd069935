"""File locks, which always succeed: no other process sees a run's files."""

import errno
import os

# pathlib imports this module, and typing is slow to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8
F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL = 0, 1, 2, 3, 4
FD_CLOEXEC = 1


def _require_open(file: Any) -> None:
    os.fstat(file if isinstance(file, int) else file.fileno())


def flock(file: Any, operation: int) -> None:
    _require_open(file)


def lockf(file: Any, operation: int, length: int = 0, start: int = 0, whence: int = 0) -> None:
    _require_open(file)


def fcntl(file: Any, command: int, argument: object = 0) -> int:
    _require_open(file)
    if command not in (F_GETFD, F_SETFD, F_GETFL, F_SETFL):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    return FD_CLOEXEC if command == F_GETFD else 0


def ioctl(file: Any, request: int, *args: object) -> NoReturn:
    _require_open(file)
    raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))
