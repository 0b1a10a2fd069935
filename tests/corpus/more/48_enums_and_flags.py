import enum
import http
import json
import stat
from pathlib import Path


class Right(enum.IntFlag):
    RUN = enum.auto()
    WRITE = enum.auto()
    READ = enum.auto()


@enum.unique
class Status(str, enum.Enum):
    PAID = "paid"
    OPEN = "open"

    @classmethod
    def _missing_(cls, value):
        return cls.__members__.get(str(value).upper())


for path in sorted(Path("scripts").iterdir()):
    mode = path.stat().st_mode
    print(path.name, stat.filemode(mode), repr(Right(mode >> 6 & 7)), list(~Right(mode >> 6 & 7)))
print(Status("Paid"), f"{Status.OPEN} {Status.OPEN!r} {Right.READ:03}", "%s" % Status.OPEN, json.dumps({Status.PAID: Right.RUN}))
print("-".join(Status), Status.PAID + "!", "paid" in Status, http.HTTPStatus(404).phrase)
try:
    Status("lost")
except ValueError as error:
    print(error)
