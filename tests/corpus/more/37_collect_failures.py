import contextlib
import json
import sys
import traceback
from pathlib import Path


class Invalid(ValueError):
    pass


def load(path):
    try:
        return json.loads(path.read_text())
    except json.JSONDecodeError as error:
        failure = Invalid(path.name)
        failure.add_note(f"line {error.lineno}")
        raise failure from error


errors = [KeyError("name")]
for path in sorted(Path("tests/samples").glob("*.json")):
    try:
        load(path)
    except Invalid as error:
        errors.append(error)
        print([(frame.name, frame.lineno, frame.line) for frame in traceback.extract_tb(error.__traceback__)])
        print(traceback.format_exception_only(error), type(error.__cause__).__name__, sys.exception() is error)
try:
    raise ExceptionGroup("checks", errors)
except* ValueError as group:
    print(repr(group))
except* KeyError as group:
    print(group, group.exceptions)
with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
    stack.callback(print, "cleaned up")
    open("missing/file")
try:
    Path().read_txt()
except AttributeError as error:
    print(traceback.format_exception_only(error))
