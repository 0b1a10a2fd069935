import gettext
import locale
import struct
from pathlib import Path

messages = {b"": b"Content-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=n != 1;\n", b"box\0boxes": "Kiste\0Kästen".encode()}
strings = [*messages, *messages.values()]
offset, table = 28 + 8 * len(strings), b""
for text in strings:
    table += struct.pack("<2I", len(text), offset)
    offset += len(text) + 1
catalog = Path("locale/de/LC_MESSAGES/shop.mo")
catalog.parent.mkdir(parents=True)
catalog.write_bytes(struct.pack("<7I", 0x950412DE, 0, 2, 28, 44, 0, 0) + table + b"\0".join(strings) + b"\0")
german = gettext.translation("shop", "locale", ["de"])
print(german.ngettext("box", "boxes", 1), german.ngettext("box", "boxes", 3), german.gettext("shelf"))
for name in ("", "C.UTF-8", "C"):
    locale.setlocale(locale.LC_ALL, name)
    print(locale.format_string("%.2f", 1234.5, grouping=True), locale.atof("1.5"), sorted("bAé", key=locale.strxfrm))
print(locale.getpreferredencoding(False).lower(), locale.nl_langinfo(locale.DAY_1), locale.localeconv()["decimal_point"])
try:
    locale.setlocale(locale.LC_ALL, "xx_XX")
except locale.Error as error:
    print(error)
