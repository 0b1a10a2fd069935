import csv
import io

row = ["a b", 'say "x"', "", None, 1.5, 7, "c;d", "line\nbreak", "back\\slash", " lead"]
options = [
    {}, {"quoting": csv.QUOTE_ALL}, {"quoting": csv.QUOTE_NONNUMERIC}, {"quoting": csv.QUOTE_STRINGS},
    {"quoting": csv.QUOTE_NOTNULL}, {"quoting": csv.QUOTE_NONE, "escapechar": "\\"}, {"dialect": "unix"},
    {"delimiter": ";", "doublequote": False, "escapechar": "\\"}, {"delimiter": "¦", "quotechar": "´"},
    {"delimiter": " ", "skipinitialspace": True}, {"dialect": csv.excel_tab, "lineterminator": "\n"},
]
for option in options:
    out = io.StringIO(newline="")
    csv.writer(out, **option).writerow(row)
    print(repr(out.getvalue()), list(csv.reader(io.StringIO(out.getvalue(), newline=""), **option)))
out = io.StringIO()
csv.writer(out, lineterminator="|END|\n").writerows([[""], [], ["E"]])
print(repr(out.getvalue()))
