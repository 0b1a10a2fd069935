import copy
import dataclasses
import json
from dataclasses import KW_ONLY, InitVar, asdict, dataclass, field
from typing import ClassVar


@dataclass(frozen=True, order=True, slots=True)
class Version:
    major: int
    minor: int = 0


@dataclass
class Service:
    registry: ClassVar[list] = []
    name: str
    raw: InitVar[str]
    _: KW_ONLY
    ports: list[int] = field(default_factory=list, metadata={"doc": "open ports"})
    version: Version | None = field(init=False, default=None)
    parent: Service | None = field(default=None, repr=False)

    def __post_init__(self, raw):
        self.version = Version(*map(int, raw.split(".")))


service = Service("api", "1.4", ports=[80])
print(service, sorted([Version(2), Version(1, 9)]), copy.replace(service.version, minor=5), Service.__match_args__, Version.__doc__)
print([(f.name, str(f.type), dict(f.metadata)) for f in dataclasses.fields(Service)][:3])
with open("service.json", "w") as file:
    json.dump(asdict(service), file, indent=2)
for attempt in [lambda: setattr(service.version, "major", 2), lambda: Service("a"), lambda: Version(1, 2, 3), lambda: Version(1, mino=2)]:
    try:
        attempt()
    except (AttributeError, TypeError) as error:
        print(type(error).__name__, error)
