"""Does for a tree of `ast` objects what syntax/folding.rs does for the script."""

import ast


def shield_constants(tree: ast.AST) -> ast.AST | None:
    """A copy in which no division or power of constants can be folded, or None if there is none."""
    if not any(map(may_fold_wrongly, ast.walk(tree))):
        return None
    return shielded(tree)


def may_fold_wrongly(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Div | ast.FloorDiv | ast.Pow)
        and not any(isinstance(part, ast.Name) for part in ast.walk(node))
    )


def shielded(tree: ast.AST) -> ast.AST:
    """Copies without recursion, since a tree may be deeper than the script's calls may nest."""
    nodes = list(ast.walk(tree))
    copies = {id(node): type(node).__new__(type(node)) for node in nodes}
    for node in nodes:
        copy = copies[id(node)]
        for name, value in vars(node).items():
            if isinstance(value, list):
                setattr(copy, name, [copies.get(id(item), item) for item in value])
            else:
                setattr(copy, name, copies.get(id(value), value))
        if isinstance(copy, ast.BinOp) and may_fold_wrongly(node):
            items, zero = ast.List([copy.right]), ast.Constant(0)
            copy.right = ast.Subscript(items, zero)
            for added in items, zero, copy.right:
                ast.copy_location(added, node)
    return copies[id(tree)]
