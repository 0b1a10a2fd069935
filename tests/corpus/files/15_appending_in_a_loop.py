import os

open("other", "w").close()
spare = open("other")
held = open("log", "ab", buffering=0)
interruptions = {
    4: lambda: held.write(b"held"),
    8: lambda: os.truncate("log", 3),
    12: lambda: os.rename("log", "old"),
    16: spare.close,
    20: lambda: os.remove("log"),
    24: lambda: (os.mkdir("sub"), os.chdir("sub")),
    28: lambda: open("log", "w").close(),
}
for n in range(32):
    with open("log", "a", encoding="utf-16" if n > 26 else "utf-8") as log:
        print(n, log.fileno() - held.fileno(), log.tell(), end=" ")
        log.write("line\n" * (n % 3))
        print(log.tell())
    interruptions.get(n, int)()
with open("log", "a") as first, open("log", "a") as second:
    print(second.fileno() - first.fileno())
