import collections
import copy
import dbm.dumb
import decimal
import enum
import marshal
import pickle
import re
import shelve
import tempfile
from datetime import UTC, datetime
from pathlib import PurePosixPath

Row = collections.namedtuple("Row", "sku qty")
State = enum.Enum("State", "OPEN DONE")


class Node:
    __slots__ = ("name", "next")


node = Node()
node.name, node.next = "é", node
values = [Row("a", 2**70), State.DONE, datetime(2024, 1, 1, tzinfo=UTC), decimal.Decimal("1.10"), PurePosixPath("a/b"), re.compile("a", re.I),
          collections.defaultdict(list, a=[1]), collections.deque([1], 3), range(3), bytearray(b"x"), frozenset([1]), KeyError("k"), sum, 1j]
for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
    loaded, looped = pickle.loads(pickle.dumps((values, node), protocol))
    print(repr(loaded) == repr(values), looped.next is looped)
print(copy.deepcopy(values), marshal.loads(marshal.dumps({"a": (1, 2.5, None)})), pickle.dumps({"a": [1, "é"]}))
with tempfile.TemporaryDirectory() as folder:
    with shelve.Shelf(dbm.dumb.open(folder + "/cache")) as shelf:
        shelf["rows"] = values[:3]
    with shelve.open(folder + "/cache") as shelf:
        print(dict(shelf))
    with shelve.open(folder + "/default") as shelf:
        shelf["k"] = 1
        print(list(shelf))
