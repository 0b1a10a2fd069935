def greet(name, *, loud=False):
    return name


attempts = """int("12.5")
float("1,5")
int(None)
{"a": 1}["b"]
[1][3]
"abc"[5]
(1,)[2]
[1]["0"]
None.strip()
None[0]
"a" + 1
1 + "a"
[1] + (2,)
"a" < 1
len(5)
1 / 0
1 % 0
greet()
greet(1, 2)
greet(1, lound=True)
{[]: 1}
{{}}
[].pop()
[1].remove(2)
[1].index(2)
"a".index("b")
max([])
",".join([1])
"a".split("")
"a".startswith(["a"])
b"a".replace("a", "b")
"a" in b"a"
1 in "a"
"{} {}".format(1)
"%d" % "a"
f"{'a':d}"
f"{None:>5}"
dict([1])
list(zip([1], [], strict=True))
range(1.5)
undefined_name
open("missing.txt")
open("src")
exec("a, b = 1, 2, 3")
exec("a, b = [1]")
exec("a, b = None")
exec("'a'[0] = 'b'")
exec("from sys import nothing")
exec("d = {1: 1}\\nfor k in d: d[2] = 2")"""
for attempt in attempts.splitlines():
    try:
        eval(attempt)
    except Exception as error:
        print(attempt, "->", type(error).__name__, error)
