import abc
import ast
import codecs
import collections.abc
import typing

SOURCE = '"""One.\n\n  Two.\n"""\nx = f"""a\n{b}""", b"""c\nd""", r"""e\n""", "\\r"\n'
for end in "\r\n", "\r":
    for source in SOURCE.replace("\n", end), SOURCE.replace("\n", end).encode():
        tree = ast.parse(source)
        print(repr(ast.get_docstring(tree)), ast.unparse(tree.body[1]), tree.body[1].end_lineno)
print(repr(ast.literal_eval("'''a\r\nb'''")))

for encoding in "cp1252", "cp437", "cp500":
    for errors in "ignore", "replace", "backslashreplace":
        print("é日本€😀?".encode(encoding, errors), ascii(b"a\x81\x8d\xe9".decode(encoding, errors)))
print(codecs.charmap_encode("abc", "ignore", {97: 1, 98: None}), codecs.charmap_encode("abc", "ignore", {97: b"xy"}))
print(ascii(codecs.charmap_decode(b"\0\1\2", "replace", "a\ufffe")))


class Step(abc.ABC):
    def __init__(self, name="step"):
        self.name = name

    @abc.abstractmethod
    def run(self): ...

    @abc.abstractmethod
    def check(self): ...


class Half(Step):
    def run(self): ...


class Whole(Half):
    def check(self): ...


class Nested(Whole):
    def __init__(self):
        Half()


class Sized(typing.Protocol):
    @abc.abstractmethod
    def size(self): ...


class Box(Sized):
    pass


class Fussy:
    def __eq__(self, other):
        raise ValueError("cannot compare")


class Names(list):
    pass


for action in [
    Step,
    lambda: Half("x"),
    lambda: [Whole(name="kept").name for _ in range(100)][-1],
    lambda: Whole(1, 2),
    Nested,
    Box,
    collections.abc.Mapping,
    lambda: ["new"] + None,
    lambda: [1] + (2,),
    lambda: Names([1]) + "a",
    lambda: [1] + Names([2]),
    lambda: [1].index(2),
    lambda: Names("ab").index("b", 1),
    lambda: Names("ab").remove("c"),
    lambda: [Fussy()].remove(1),
]:
    try:
        print(action())
    except (TypeError, ValueError) as error:
        print(type(error).__name__, error)
