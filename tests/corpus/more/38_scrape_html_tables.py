import csv
import html
import urllib.parse
from html.parser import HTMLParser
from pathlib import Path


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.rows, self.links, self.in_cell = [], [], False

    def handle_starttag(self, tag, attrs):
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True
        elif tag == "a":
            self.links.append((dict(attrs)["href"], self.getpos()))

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data


page = Page()
for path in sorted(Path("web/public").glob("*.html")):
    page.feed(path.read_text())
with open("hours.csv", "w", newline="", encoding="utf-8") as file:
    csv.writer(file).writerows(page.rows)
for link, position in page.links:
    parts = urllib.parse.urlsplit(urllib.parse.urljoin("https://example.com/a/b/", link))
    query = urllib.parse.parse_qs(parts.query) | {"ref": ["é &"]}
    print(position, html.escape(parts._replace(query=urllib.parse.urlencode(query, doseq=True)).geturl()))
