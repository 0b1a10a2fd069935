import io
import tokenize
from pathlib import Path

for path in sorted(Path("src/stockroom").glob("*.py")):
    with open(path, "rb") as file:
        tokens = [token for token in tokenize.tokenize(file.readline) if token.type != tokenize.COMMENT]
    path.write_bytes(tokenize.untokenize(tokens))
source = '''if é:  # ü\r\n\tx = f"{a!r:>{w}} {{b}} \\N{DASH}" rb'\\'' t"{y=}" + \\\n 0x_f + 1_0.e-3j\n\n"""a\nb""" ; $'''
for token in tokenize.generate_tokens(io.StringIO(source).readline):
    print(tokenize.tok_name[token.exact_type], *map(repr, token[1:]))
for broken in ["x = (1,\n", "s = 'open\n", 's = """open\n\n', "if a:\n    b\n  c\n", "1_\n", "f'{a'\n"]:
    try:
        list(tokenize.generate_tokens(io.StringIO(broken).readline))
    except (tokenize.TokenError, SyntaxError) as error:
        print(type(error).__name__, error.args[0], error.args[1][:3])
