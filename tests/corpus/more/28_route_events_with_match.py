import json
from collections import Counter
from dataclasses import dataclass


@dataclass
class Slow:
    ms: int


def classify(event):
    match event:
        case {"type": "search" | "view" as kind, "user": {"plan": "pro"}, **rest} if rest["ms"] < 200:
            return f"fast pro {kind}"
        case {"ms": int(ms)} if ms > 250:
            return classify(Slow(ms))
        case Slow(ms):
            return f"slow {ms // 50 * 50}"
        case [first, *_, last]:
            return classify(first) + classify(last)
        case str() | bytes() | None:
            return "scalar"
        case _:
            return "other"


with open("data/events.jsonl") as file:
    events = list(map(json.loads, file))
print(Counter(map(classify, events)).most_common(), classify(events), classify("ab"), classify((None, 1.0)))
