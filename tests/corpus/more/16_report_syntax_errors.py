import ast

sources = [
    "def f(:\n    pass\n", "x = (1,\ny = 2\n", "print 'hi'\n", "if x = 1:\n    pass\n", "def f():\nreturn 1\n",
    "a = 1\n  b = 2\n", "s = 'open\n", "for x in y\n    pass\n", "f(a=1, 2)\n", "x = [1, 2\n     3]\n", "1 = x\n",
    "class A:\n\tx = 1\n        y = 2\n", "x = 1)\n", "try:\n    pass\nx = 1\n", "é = 1 +\n", "x = {1: 2, 3}\n",
    "<<<<<<< HEAD\nx = 1\n", "x = 09\n", "f'{a b}'\n", 'x = """a\nb\n', "import a.b as c.d\n", "x = “a”\n",
]
for source in sources:
    try:
        ast.parse(source, "case.py")
    except SyntaxError as error:
        print(type(error).__name__, error.lineno, error.offset, error.msg, "|", error)
for source in ["return 1\n", "def f(a, a): pass\n", "break\n", "def f():\n    nonlocal x\n"]:
    try:
        compile(source, "case.py", "exec")
    except SyntaxError as error:
        print(error.lineno, error.msg)
