import ast

trees = []
for source in "total = count + 1\n" * 1000, "if not (a < b or c):\n    del d\n" * 500, "total = count + 2\n" * 600:
    trees.append(tree := ast.parse(source))
    for parent in ast.walk(tree):
        for child in ast.iter_child_nodes(parent):
            child.parent = parent
for tree in trees:
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    print(len(names), type(names[-1].parent).__name__, sum(node.lineno for node in names), tree.body[-1].end_lineno)
