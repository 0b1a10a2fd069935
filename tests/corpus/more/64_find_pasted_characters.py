import ast

for source in ["x\u00a0= 1\n", "é = ‘a’\n", "done = ✅\n", "x = 1\ny = 2 – 1\n", "x = 1\u200b\n", "x = 1\n    y = 2\n"]:
    for parse in [ast.parse, lambda source: compile(source, "<unknown>", "exec")]:
        try:
            parse(source)
        except SyntaxError as error:
            print(type(error).__name__, error, error.offset)
