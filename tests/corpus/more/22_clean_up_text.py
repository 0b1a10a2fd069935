import string
import textwrap
import unicodedata
from pathlib import Path

for path in sorted(Path("inbox").glob("*.*")):
    plain = unicodedata.normalize("NFKD", path.stem).encode("ascii", "ignore").decode()
    slug = "-".join(plain.translate(str.maketrans("", "", string.punctuation)).casefold().split())
    print(slug, sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in path.name))
text = "they're ǆungla ΟΔΟΣ straße ﬁn İstanbul 2nd\x1cx\u2028y\x85z\xa0 "
print([text.title(), text.upper(), text.lower(), text.swapcase(), text.capitalize(), text.casefold(), string.capwords(text)])
print(text.splitlines(True), text.split(), text.rsplit(None, 2), repr(text.strip()), text.rpartition("y"), ascii(text))
print([(c.isdigit(), c.isdecimal(), c.isnumeric(), c.isalpha(), c.isprintable(), c.isidentifier()) for c in "²½٣一\u200dⅣ"])
print("a\tbc\td".expandtabs(4), "-5".zfill(4), "é".center(4, "·"), "aaa".replace("", "-", 2), "éaé".rfind("é", 0, -1), int("٤٢"))
print(textwrap.fill(Path("README.md").read_text(), 38, subsequent_indent="  ", max_lines=4), textwrap.shorten(text, 20))
print(unicodedata.name("€"), unicodedata.lookup("en dash"), unicodedata.category("\u0301"), unicodedata.numeric("½"))
