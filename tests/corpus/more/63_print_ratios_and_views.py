from collections import OrderedDict

for change, base in [(0, -7), (0, 7), (1, 3), (-(2**53), 3), (2**53 + 1, 3), (1_700_000_000_123_456_789, 10**9), (True, 2)]:
    print(change / base, f"{change / base:+.1%}")
settings = OrderedDict(host="é", port=1)
settings.move_to_end("host")
print(settings.keys(), settings.values(), settings.items(), f"{OrderedDict().keys()}")
for kind in bytes, bytearray:
    print([(kind(data).isalpha(), kind(data).isalnum()) for data in [b"", b"ab", b"a1", b"caf\xe9", b"\xb2", b"a b"]])
