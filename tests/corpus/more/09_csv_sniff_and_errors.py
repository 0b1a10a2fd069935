import csv
from pathlib import Path

for name in ["prices_eu.csv", "products.csv", "suppliers_crlf.csv"]:
    with open(Path("data", name), newline="", encoding="utf-8") as file:
        sample = file.read()
        dialect = csv.Sniffer().sniff(sample, ",;\t")
        file.seek(0)
        reader = csv.DictReader(file, dialect=dialect, restkey="extra")
        print(repr(dialect.delimiter), csv.Sniffer().has_header(sample), list(reader)[-1], reader.line_num)
attempts = [
    lambda: list(csv.reader(['"a"b'], strict=True)), lambda: list(csv.reader(['"open'], strict=True)),
    lambda: list(csv.reader(['"open', "more"])), lambda: list(csv.reader(["a\rb"])), lambda: list(csv.reader([b"a"])),
    lambda: csv.reader([], delimiter="||"), lambda: csv.reader([], dialect="nope"), lambda: csv.reader([], quotechar=","),
    lambda: list(csv.reader(["x" * 200_000])), lambda: list(csv.reader(["a,1"], quoting=csv.QUOTE_NONNUMERIC)),
]
for attempt in attempts:
    try:
        print(attempt())
    except Exception as error:
        print(type(error).__name__, error)
