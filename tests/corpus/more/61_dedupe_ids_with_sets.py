import csv
import random

# Small integers come out of a set sorted, and scripts depend on it.
with open("data/orders.csv") as file:
    customers = [int(row["customer_id"]) for row in csv.DictReader(file)]
print(list(set(customers)), set([3, 1, 2, 1]), set(range(9, 0, -1)) - {4}, set([5, 4]) | {1})
print(set([6, 2, 4]) & set([4, 2]), set([3, 1]) ^ {2}, set([2]).union([1], [0]), set([7, 5, 3]).difference([5]))
print(set([3, 2, 1]).intersection([2, 1]), set([3]).symmetric_difference([1]), set([-1, -2, 0, -9]), set([2, True]) == {1, 2})
chance = random.Random(1)
for count in [4, 5, 6, 18, 19, 20, 77, 400]:
    ids = set([chance.randrange(-50, 10**chance.randrange(1, 12)) for _ in range(count)])
    assert list(ids) == [*ids] == [number for number in ids] == list(tuple(ids))
    print(ids)
