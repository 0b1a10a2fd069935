import codecs
import io
import math

VALUES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2, -2, 3, 1e308, math.inf, -math.inf, math.nan]
for base in VALUES:
    row = []
    for exponent in [*VALUES, 1e-17]:
        try:
            result = base**exponent
            row.append(f"{result:.3g}")
        except ArithmeticError as error:
            row.append(repr(error))
    print(base, *row)

for errors in "strict", "replace", "surrogateescape", "surrogatepass", "backslashreplace":
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8", errors, write_through=True)
    try:
        stream.write("é")
        stream.write("a\udc80")
    except UnicodeEncodeError as error:
        print(error)
    print(stream.buffer.getvalue())
encoder = codecs.getincrementalencoder("utf-8")()
print(encoder.errors, encoder.encode("日", final=True), list(codecs.iterencode(["a", "\ud800"], "utf-8", errors="ignore")))
