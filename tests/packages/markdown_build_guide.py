from pathlib import Path

import markdown

converter = markdown.Markdown(extensions=["extra", "toc", "smarty"])
source = Path("guide.md").read_text(encoding="utf-8").replace("twice", "three times")
Path("guide.html").write_text(converter.convert(source), encoding="utf-8")
print(converter.toc)
