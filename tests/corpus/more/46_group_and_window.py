import bisect
import csv
import heapq
import itertools as it
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from operator import itemgetter

with open("data/orders.csv") as file:
    orders = sorted(csv.DictReader(file), key=itemgetter("status", "date"), reverse=True)
for status, rows in it.groupby(orders, itemgetter("status")):
    quantities = [int(row["qty"]) for row in rows]
    print(status, list(it.accumulate(quantities))[-3:], [b - a for a, b in it.pairwise(quantities)][:4], list(it.batched(quantities, 4))[-1])
skus = Counter(row["sku"] for row in orders)
print(skus - Counter({"SKU-005": 99}), skus.total(), heapq.nlargest(2, skus, skus.get), list(heapq.merge([3, 1], [2], reverse=True)))
tree = defaultdict(lambda: defaultdict(int))
tree["a"]["b"] += 1
recent = OrderedDict.fromkeys("abc")
recent.move_to_end("a")
window = deque(range(9), maxlen=4)
window.rotate(1)
print(tree["a"], recent, window, ChainMap({"a": 1}, {"b": 2}).new_child(), bisect.bisect(["a", "bb"], 1, key=len))
print(list(it.zip_longest("ab", it.islice(it.count(0.5, 0.25), 3))), list(it.combinations("abc", 2)), list(it.product("a", [1, 2], repeat=2))[1])
