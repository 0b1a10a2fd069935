import cmath
import math

print(math.factorial(25), math.comb(60, 30), math.isqrt(10**41), pow(7, -1, 40), (10**40).bit_length(), -(10**20) // 7, 10**25 / 3)
print(int("-0b1_1", 0), int("zz", 36), int(" 42\n"), float("1_0.5e-1"), float(" -Inf "), complex("(1-2j)"), float.fromhex("0x1.8p1"))
print(0.1 + 0.2, 1e15, 1e16, 123456789012345678.0, 5e-324, 1e-4, 1e-5, (0.1).hex(), 2**-1, (-8) ** (1 / 3), 2**53 + 1 == 2.0**53)
print(math.log(1000, 10), math.log10(10**400), math.log2(2**100), math.floor(math.log(1024**3, 1024)), math.ulp(1), cmath.polar(1j))
for attempt in [lambda: math.sqrt(-1), lambda: math.log(0), lambda: 2.0**9999, lambda: int(math.nan), lambda: str(10**5000), lambda: float(10**400)]:
    try:
        attempt()
    except (ValueError, OverflowError) as error:
        print(type(error).__name__, error)
