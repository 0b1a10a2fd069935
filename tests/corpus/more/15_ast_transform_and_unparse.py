import ast
from pathlib import Path


class Annotate(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        if not ast.get_docstring(node):
            node.body.insert(0, ast.Expr(ast.Constant(f"{node.name.replace('_', ' ').capitalize()}.")))
        node.returns = node.returns or ast.Name("object", ast.Load())
        return node


for path in sorted(Path("src/stockroom").rglob("*.py")):
    tree = ast.fix_missing_locations(Annotate().visit(ast.parse(path.read_bytes(), path)))
    compile(tree, str(path), "exec")
    path.write_text(ast.unparse(tree) + "\n")
modern = '''
type Pair[T: int = int, *Ts, **P] = tuple[T, *Ts]
async def f(a, /, b=-1 ** 2, *c: int, d, **e) -> None:
    async with x as (y, z), w: print(f"{a!r:{b}>3} {'q'}" "tail" f"{d=}", u"u", b"\\0", 1e400, [i async for i in c if (j := i)])
    try: del a[1:2, ::3]
    except* (A, B) as g: raise C from g
match p:
    case {"k": [1, *r], **o} | P(x=None) if r: pass
    case -1 + 2j as n: lambda *, k=1: (yield)
'''
print(ast.unparse(ast.parse(modern)))
print(ast.dump(ast.parse(modern).body[1].body[0], indent=1, include_attributes=True))
