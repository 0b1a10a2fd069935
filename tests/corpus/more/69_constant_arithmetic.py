import ast
import sys
import warnings
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, ".")

CHUNKS = 1e6 // 4096, 1e6 // 1000, 90 // 1.5, -6 // 0.5, 7.5 // 2, 0.0 // 3, (10.0, 1)[0] // 2, 2 * 5.0 // (1 + 1)
print(CHUNKS, 10**-5, 10**-23, 3**-40, 10**25 / 3, 9007199254740993 / -7, 0 / -1, False / -1, 1 / 3, 2**10, 2**0.5)


def rows(height=297.0 // 9, *, width=210 // 10.0):
    return f"{height} {width} {60.0 // 15=} {3600 // 60.0:>{8.0 // 2:.0f}}"


class Page:
    columns = [12.0 // 4 for _ in range(2)]


print(rows(), Page.columns, (lambda: 8.0 // 2 // 2)())
for step in range(2):
    print(step + 4.0 // 2)

TEXT = "10.0 // 2, 10**-23, 10**25 / 3"
tree = ast.parse(TEXT, mode="eval")
before = ast.dump(tree, include_attributes=True)
print(eval(TEXT), eval("  " + TEXT, {}), eval(TEXT.encode()), eval(compile(tree, "tree", "eval")))
print(ast.dump(tree, include_attributes=True) == before, ast.unparse(tree))
print(eval(compile(source=TEXT, filename="text", mode="eval")), eval(compile(TEXT, "text", "eval", 0, True, 2)))


def with_locals(offset):
    exec("print(offset + 6.0 // 3)")
    return eval("offset + 9.0 // 3")


print(with_locals(1))
Path("sizes.py").write_bytes(b'# coding: latin-1\r\n"""\xe9"""\r\nBLOCKS = 4096.0 // 512\r\n')
import sizes

print(sizes.BLOCKS, sizes.__doc__)
for source in "1.0 // 0", "1.0 // 2 +", "'a' / 'b'":
    try:
        eval(source)
    except Exception as error:
        print(type(error).__name__)

warnings.simplefilter("error")
MODULE = r"""
from __future__ import annotations
EPSILON = 10**-3
LONE = "[\ud800-\udfff]"
def sign(number: Annotated[float, 10**-3]):
    assert number
    match number:
        case -1:
            return 4.0 // 2
"""
for optimize in 0, 1:
    exec(compile(MODULE, "module.py", "exec", optimize=optimize), names := {})
    sign = names["sign"]
    print(sign(-1), ascii(names["LONE"]), sign.__annotations__, sign.__code__.co_filename, sign.__code__.co_firstlineno)
    try:
        sign(0)
    except AssertionError:
        print("asserted")
print(eval(compile(ast.parse("8.0 // 2", mode="eval"), "tree", "eval")), eval(bytearray(b"10.0 // 2")))
print(eval("(6.0 //\r\n 2)\n"), eval("\n1 / 2.0"), eval("1.0" + " / 1.0" * 300))
exec(compile("9.0 // 3", "prompt", "single"))
for source in "\n 1 / 2.0", "\xa01 / 2.0", "x = 1 / 2.0":
    try:
        eval(source)
    except SyntaxError:
        print("refused")
