import ast
import dis
import graphlib
import symtable
from pathlib import Path

graph = {}
for path in sorted(Path("src/stockroom").glob("*.py")):
    nodes = ast.walk(ast.parse(path.read_text()))
    graph[path.stem] = sorted(n.module.rpartition(".")[2] for n in nodes if isinstance(n, ast.ImportFrom) and n.module)
print(list(graphlib.TopologicalSorter(graph).static_order()))
try:
    graphlib.TopologicalSorter({"a": "b", "b": "c", "c": "a"}).prepare()
except graphlib.CycleError as error:
    print(error.args)
source = Path("src/stockroom/pricing.py").read_text()
for scope in symtable.symtable(source, "pricing.py", "exec").get_children():
    if scope.get_type() == "function":
        print(scope.get_name(), scope.get_parameters(), sorted(scope.get_locals()), sorted(scope.get_globals()))
print([i.argval for i in dis.get_instructions(compile(source, "pricing.py", "exec")) if i.opname == "IMPORT_NAME"])
