import inspect
import json
from collections import defaultdict

orders = [(n * 37 % 23, ("paid", "open", "void")[n % 3]) for n in range(40)]
customers = defaultdict(set)
for customer, status in orders:
    customers[status].add(customer)
print(json.dumps({status: list(ids) for status, ids in customers.items()}))

known = {customer for customer, _ in orders[:9]}
print(known, [*known], {3, 1, 2}, {404, 200, 500}, {*range(5, 0, -1)}, {(n := 7), n - 5}, 2 in {3, 2}, {"a"})
print([code for code in {30, 10, 20}], 4 in {n % 5 for n in (9, 8)}, {frozenset({1})}, len({-1, -2, 1.0, True}))
seen = set()
seen.update([9, 4], (7,))
alias = seen
seen |= {1, 12}
seen.add(4)
print(seen, alias is seen, seen.copy(), next(iter(seen)))
for member in seen:
    seen.add(member)
seen.add("text")
print(len(seen), {n * 7919 % 1000 for n in range(300)} == set(n * 7919 % 1000 for n in range(300)))
print(list({n * 7919 % 1000 for n in range(300)})[:12])


class Tags(set):
    pass


tags = Tags()
tags.add(2)
tags |= {3}
print(type(tags).__name__, sorted(tags))
for wrong in (lambda: seen.add([]), lambda: seen.add(), lambda: seen.update(1), lambda: seen.__ior__([1]) + 1):
    try:
        wrong()
    except TypeError:
        print("TypeError")

names = {"a", "b", "c"}
names |= {"d": 1}.keys()
names -= {"a": 1}.keys()
names &= dict.fromkeys("bcd").keys()
names ^= {"b": 1, "e": 1}.keys()
names |= frozenset("f")
names -= Tags("c")
print(sorted(names), inspect.signature(set.add), inspect.signature([].index), inspect.signature(set.union))
try:
    names |= ["g"]
except TypeError as error:
    print(error)
