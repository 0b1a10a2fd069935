import json
from collections import OrderedDict
from decimal import Decimal
from enum import IntEnum, StrEnum

Level, Color = IntEnum("Level", "LOW HIGH"), StrEnum("Color", "RED")
data = {"é": "😀\x7f\u2028\"/", 1: [1e22, 1e-7, -0.0, 10**30, float("nan")], None: {}, 2.5: [[]], True: Level.HIGH, Color.RED: (Color.RED,)}
print(json.dumps(data), json.dumps(data, ensure_ascii=False, indent="\t"), json.dumps(data, separators=(",", ":")), sep="\n")
print(json.dumps({"b": Decimal("1.10"), "a": {3}}, default=str, sort_keys=True, indent=0))
print(json.loads('{"a": 1.10, "a": 1E3, "s": "\\ud83d\\ude00\\ud800"}', parse_float=Decimal, object_pairs_hook=list))
print(json.loads(b'\xef\xbb\xbf{"k": -Infinity}', object_pairs_hook=OrderedDict), json.JSONDecoder().raw_decode('  ["é"] tail', 2))
for text in ['{"é": 1,}', "[1,\n 2,\n]", "{'a': 1}", '{"a" 1}', '"tab\there"', '"\\x"', "[01]", "", '{"a": 1} x', '["open', "\ufeff{}", "[tru]", '{"a": 1 "b": 2}']:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        print(error)
loop = []
loop.append(loop)
for value in [loop, {(1, 2): 3}, {"k": b"x"}, float("inf")]:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        print(type(error).__name__, error)
