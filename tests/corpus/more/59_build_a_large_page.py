import io


def build(rows):
    page = "<table>\n"
    for number in range(rows):
        page += "<tr>"
        for cell in ("é", number):
            page += f"<td>{cell}</td>"
        page += "</tr>\n"
    return page + "</table>\n"


def interrupted():
    text = ""
    try:
        for part in ["a", "b", 3]:
            text += part
    except TypeError as error:
        return text, str(error)


text, sizes = "", []
for word in "one two three".split():
    text += word
    sizes.append(len(text))
source = io.StringIO(build(3000))
offsets = [source.tell() for _ in iter(source.readline, "")]
print(text, sizes, interrupted(), offsets[-3:])
with open("table.html", "w", encoding="utf-8") as file:
    file.write(source.getvalue())
