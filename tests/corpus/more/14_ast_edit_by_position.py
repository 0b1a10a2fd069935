import ast
import hashlib
from pathlib import Path

methods = "".join(f'    @cached\n    def m{n}(self, é="ü"):  # {n}\n        return (old({n}), f"{{é!r:>{n}}}"); pass\n\n' for n in range(120))
table = "".join(f'    "k{n}": [({n}), old("é")],  # row\r\n' for n in range(200))
source = f'"""Doc."""\nclass A:\n{methods}TABLE = {{\n{table}    **extra,\n}}\nif x:\n    y = ({"1, " * 900})\nelse:\n    old()\n'
tree = ast.parse(source)
print(hashlib.sha256(ast.dump(tree, include_attributes=True).encode()).hexdigest())
lines = source.encode().splitlines(keepends=True)
names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "old"]
for node in sorted(names, key=lambda node: (node.lineno, node.col_offset), reverse=True):
    line = lines[node.lineno - 1]
    lines[node.lineno - 1] = line[: node.col_offset] + b"renamed" + line[node.end_col_offset :]
Path("generated.py").write_bytes(b"".join(lines))
print(len(names), ast.get_source_segment(source, tree.body[1].body[77]))
data = {n: [str(n), (n, -1.5), {n}] for n in range(2000)}
print(ast.literal_eval(repr(data)) == data)
