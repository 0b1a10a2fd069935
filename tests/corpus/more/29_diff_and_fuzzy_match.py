import difflib
import filecmp
import shutil
from pathlib import Path

before = Path("src/stockroom/pricing.py").read_text().splitlines(True)
after = [line.replace("calc_total", "net_total") for line in before if "TODO" not in line]
Path("change.patch").write_text("".join(difflib.unified_diff(before, after, "a/pricing.py", "b/pricing.py", n=1)))
Path("change.html").write_text(difflib.HtmlDiff(wrapcolumn=50).make_table(before, after, context=True))
print("".join(line for line in difflib.ndiff(before, after) if line[0] != " "))
print(difflib.get_close_matches("setings.jsn", sorted(p.name for p in Path("config").iterdir())))
print(difflib.SequenceMatcher(None, "".join(before), "".join(after)).ratio())
shutil.copytree("docs/guides", "docs/guides.new")
Path("docs/guides.new/pricing.md").write_text("changed")
comparison = filecmp.dircmp("docs/guides", "docs/guides.new")
print(comparison.diff_files, comparison.same_files)
