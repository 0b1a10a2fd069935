import importlib
import inspect
import pkgutil
import pyclbr
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, "src")
lines = []
for name in ["stockroom.pricing", "stockroom.models", "stockroom.errors"]:
    module = importlib.import_module(name)
    for member, value in inspect.getmembers(module, lambda v: getattr(v, "__module__", None) == name):
        source, line = inspect.getsourcelines(value)
        signature = inspect.signature(value) if inspect.isfunction(value) else [base.__name__ for base in value.__mro__]
        lines.append(f"- `{member}{signature}` (line {line}, {len(source)} long): {value.__doc__}")
Path("docs/api.md").write_text("\n".join(lines))
print(*lines, sep="\n")
print([found.name for found in pkgutil.iter_modules(["src/stockroom"])], list(pyclbr.readmodule_ex("errors", ["src/stockroom"])))
print(inspect.signature(lambda a, /, b=1, *c, d: 0).bind(1, 2, 3, d=4), inspect.signature(sum), inspect.signature(compile))
