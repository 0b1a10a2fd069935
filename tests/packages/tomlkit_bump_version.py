from pathlib import Path

import tomlkit

path = Path("shop.toml")
document = tomlkit.parse(path.read_text())
document["project"]["version"] = "1.5.0"
document["project"]["dependencies"].append("rich>=13")
document["tool"]["mirrors"].append({"url": "https://example.org", "weight": 0.5})
path.write_text(tomlkit.dumps(document))
print(document["tool"]["mirrors"][0]["checked"].isoformat())
