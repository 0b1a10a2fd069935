import json
import random

with open("data/users.json") as file:
    users = json.load(file)
rng = random.Random("fixtures")
print(rng.random(), rng.randrange(10**30), rng.getrandbits(70), rng.randbytes(5), rng.choices("abc", [1, 5, 2], k=6))
print(rng.gauss(0, 1), rng.expovariate(2), rng.betavariate(2, 3), rng.triangular(), rng.binomialvariate(50, 0.3))
for seed in (0, -5, 2**40, 1.5, b"x"):
    random.seed(seed)
    state = random.getstate()
    picked = random.sample(range(len(users) * 100), 3)
    random.setstate(state)
    print(picked, random.randint(1, 6), random.uniform(1, 2))
