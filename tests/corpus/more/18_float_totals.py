import csv
import math
import statistics
from fractions import Fraction

with open("data/products.csv") as file:
    prices = [float(row["price"]) * 1.19 for row in csv.DictReader(file)] * 37
print(sum(prices), math.fsum(prices), sum(prices) / len(prices), sum(prices, start=0.1), sum(p for p in prices if p > 5))
print(sum([1, 0.1, True, 0.2, 2**70, -(2**70)]), sum([0.1j] * 10), sum([-0.0], -0.0), sum([1e308, 1e308, -1e308]))
print(sum([2**62] * 4), sum([0.1] * 10 + [Fraction(1, 3)]), sum([[1], [2]], []), sum([]), sum([True, True]))
print(statistics.fmean(prices), statistics.stdev(prices), statistics.quantiles(prices), statistics.geometric_mean(prices))
print(math.sumprod(prices, prices), math.hypot(*prices), math.dist([0.1, 0.2], [0.3, 0.7]), math.prod(prices[:5]))
print(statistics.linear_regression(range(len(prices)), prices), statistics.NormalDist(5, 2).inv_cdf(0.9))
print([round(x, 2) for x in (2.675, 0.125, 1.005, -0.004)], round(2.5), round(1250, -2), 7.5 // -2, -7.5 % 2)
