from pathlib import Path

import yaml

path = Path("compose.yml")
compose = yaml.safe_load(path.read_text(encoding="utf-8"))
for service in compose["services"].values():
    service["image"] = service["image"].replace(":1.4", ":1.5")
path.write_text(yaml.safe_dump(compose, sort_keys=False, allow_unicode=True), encoding="utf-8")
print(compose["services"]["worker"])
try:
    yaml.safe_load("a: [1, 2\nb: 3")
except yaml.YAMLError as error:
    print(error)
