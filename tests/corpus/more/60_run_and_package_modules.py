import importlib.resources
import importlib.util
import runpy
import sys
import zipapp
from pathlib import Path

sys.dont_write_bytecode = True
Path("app/data").mkdir(parents=True)
Path("app/data/__init__.py").write_text("NAME = __name__\n")
Path("app/data/note.txt").write_text("packed")
Path("app/__main__.py").write_text("import data\nprint(__name__, data.NAME)\nanswer = 42\n")
zipapp.create_archive("app", "app.pyz", compressed=True)
print(runpy.run_path("app.pyz", run_name="__main__")["answer"])
print(importlib.resources.files("data").joinpath("note.txt").read_text())
Path("app.pyz").unlink()
spec = importlib.util.spec_from_file_location("text", "src/stockroom/utils/text.py")
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
print([name for name in vars(module) if not name.startswith("_")], importlib.util.find_spec("no_such_package"))
scope = {}
exec(compile("class A:\n    x: int = 1\n    y = [x for _ in 'a' for x in (2,)]\nz = A.y", "<config>", "exec"), scope)
print(scope["z"], scope["A"], eval("a + 1", {"__builtins__": {}}, {"a": 1}))
