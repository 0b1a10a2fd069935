import html
import string
from pathlib import Path
from string.templatelib import Interpolation, convert


def render(template):
    return "".join(
        html.escape(format(convert(part.value, part.conversion), part.format_spec)) if isinstance(part, Interpolation) else part
        for part in template
    )


class Keep(dict):
    def __missing__(self, key):
        return "{" + key + "}"


name, price = "Nuts & <bolts>", 3.2
Path("item.html").write_text(render(t"<li title={name!r}>{name}: {price:.2f}</li>\n"))
print(t"{price=} {name:>{3 + 4}}", "{a} {b}".format_map(Keep(a=1)))
template = string.Template(Path("templates/reorder.txt").read_text())
print(template.get_identifiers(), template.safe_substitute(sku="é"), list(string.Formatter().parse("a{b!r:>{w}}{{")))
print(f"{"nested " + f'{price:{"0"}>6}'} {'\n'.join(['a', 'b'])!r} {
    price * 2 = }")
