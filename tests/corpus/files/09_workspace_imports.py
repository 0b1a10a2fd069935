import importlib
import importlib.resources
import importlib.util
import inspect
import os
import pkgutil
import runpy
import sys
import zipfile
from pathlib import Path


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


FILES = {
    "app/__init__.py": b"from .core import run\n__all__ = ['run']\n",
    "app/core.py": b"from . import util\nfrom .sub.deep import N\ndef run():\n    return util.twice(N)\n",
    "app/util.py": b"\xef\xbb\xbfdef twice(n):\r\n    return '''a\r\nb''', 2 * n\r\n",
    "app/sub/deep.py": b"# -*- coding: latin-1 -*-\nN = len('\xe9\xe9')\n",
    "app/__main__.py": b"print('main of', __package__, __name__)\n",
    "app/data.txt": b"resource",
    "src/broken.py": b"def f(:\n",
    "src/ping.py": b"from pong import B\nA = 1\n",
    "src/pong.py": b"from ping import A\nB = 1\n",
    "src/setting.py": b"VALUE = 1\n",
    "src/my-tool.py": b"import sys\nRESULT = __name__, sys.argv[0]\n",
}
for name, data in FILES.items():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
sys.dont_write_bytecode = True
sys.path[:0] = ["", "src"]
importlib.invalidate_caches()

import app
import setting

print(app.run(), os.path.relpath(app.core.__file__), app.core.__package__, app.sub.__file__, app.__spec__.name)
print([m.name for m in pkgutil.walk_packages(app.__path__, "app.")], pkgutil.get_data("app", "data.txt"))
print(importlib.resources.files("app").joinpath("data.txt").read_text(), inspect.getsource(app.run))
Path("src/setting.py").write_text("VALUE = 22\n")
print(importlib.reload(setting).VALUE)
runpy.run_module("app", run_name="__main__")
print(runpy.run_path("src/my-tool.py", run_name="tool")["RESULT"])
spec = importlib.util.spec_from_file_location("tool", "src/my-tool.py")
tool = importlib.util.module_from_spec(spec)
spec.loader.exec_module(tool)
print(tool.RESULT[0], importlib.util.find_spec("absent"), importlib.util.find_spec("app.util").name)
try:
    import broken
except SyntaxError as error:
    print(os.path.relpath(error.filename), error.lineno)
try:
    import ping
except ImportError as error:
    print(error.name, "cannot import name 'A'" in str(error))
attempt("missing", lambda: importlib.import_module("app.absent"))
attempt("not a package", lambda: importlib.import_module("setting.x"))
with zipfile.ZipFile("lib.zip", "w") as z:
    z.writestr("zipped/__init__.py", "WHERE = 'zip'")
sys.path.append("lib.zip")
print(importlib.import_module("zipped").WHERE)
os.remove("lib.zip")
os.chdir("app")
print(importlib.import_module("util").twice(4))
print(__name__, __doc__, __spec__, __package__, sys.modules["__main__"].__dict__ is globals(), type(__builtins__))
