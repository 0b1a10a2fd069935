import contextlib
import copy
import io
import pickle

buffer = io.StringIO("née €5\nsecond\r\nthird")
print(buffer.readline(), buffer.tell(), buffer.read(3), buffer.seek(1), buffer.write("XYZ€"), repr(buffer.getvalue()))
print(buffer.seek(25), buffer.write("!"), repr(buffer.getvalue()), buffer.truncate(4), buffer.tell())
for newline in [None, "", "\n", "\r", "\r\n"]:
    buffer = io.StringIO("a\r\nb\rc\nd", newline=newline)
    print(list(buffer), buffer.newlines, isinstance(buffer, io.TextIOBase))


class Tee(io.StringIO):
    def write(self, text):
        return super().write(text.upper())


with contextlib.redirect_stdout(Tee()) as captured:
    print("quiet", 1)
    captured.writelines(["a", "b"])
print(repr(captured.getvalue()), copy.deepcopy(captured).tell(), pickle.loads(pickle.dumps(buffer)).getvalue().encode())
with io.TextIOWrapper(io.BytesIO(), encoding="utf-16", newline="\r\n", write_through=True) as wrapper:
    wrapper.write("é\n")
    print(wrapper.buffer.getvalue())
captured.close()
try:
    captured.getvalue()
except ValueError as error:
    print(error)
