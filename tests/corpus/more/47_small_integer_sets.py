import csv

# Sets of integers iterate in a repeatable order in CPython, and scripts print them unsorted.
with open("data/orders.csv") as file:
    customers = [int(row["customer_id"]) for row in csv.DictReader(file)]
print(sorted(set(customers)), len({1, 1.0, True}), sorted(set(range(10)) - set(customers)))
first, second = {"a": 1, "b": 2}, {"b": 2, "c": 3}
print(sorted(first.keys() ^ second.keys()), first.items() & second.items(), first | second, list(reversed(first.items())))
print(frozenset("a") <= {"a", "b"}, {frozenset([1]): 1}[frozenset([1])], hash(-1), hash(2.5), hash((1, 2)), hash(2**61))
