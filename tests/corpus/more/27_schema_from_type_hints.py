import annotationlib
import json
from collections.abc import Callable, Sized
from typing import Annotated, Literal, NamedTuple, NotRequired, Optional, Protocol, TypedDict, get_args, get_origin, get_type_hints, runtime_checkable

type Tree[T] = T | list[Tree[T]]


class User(TypedDict):
    id: Annotated[int, "key"]
    plan: Literal["free", "pro"]
    tags: NotRequired[dict[str, list[int]]]
    boss: Optional["User"]


class Point[T: float](NamedTuple):
    x: T
    y: T = 0


@runtime_checkable
class Closes(Protocol):
    def close(self) -> None: ...


def handler(event: Missing, done: Callable[[int], str] | None = None) -> tuple[int, ...]: ...


schema = {name: [str(get_origin(hint)), list(map(str, get_args(hint)))] for name, hint in get_type_hints(User).items()}
print(json.dumps(schema, indent=1), sorted(User.__required_keys__), Point(1)._replace(y=2), Point[int], Point.__type_params__)
print(Tree.__value__, Tree[int], isinstance(1, int | None), isinstance((x for x in ""), Closes), issubclass(dict, Sized))
print(annotationlib.get_annotations(handler, format=annotationlib.Format.STRING))
