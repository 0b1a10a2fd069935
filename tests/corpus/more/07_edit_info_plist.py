import datetime
import plistlib
import xmlrpc.client
from pathlib import Path

info = {"Name": "Stock & Room", "Build": 41, "Ratio": 0.1, "Icon": b"\x00\xff", "Tags": ["é", True],
        "Built": datetime.datetime(2024, 3, 1, 12, 30)}
Path("Info.plist").write_bytes(plistlib.dumps(info))
with open("Info.plist", "rb") as file:
    loaded = plistlib.load(file)
loaded["Build"] += 1
Path("Info.bin.plist").write_bytes(plistlib.dumps(loaded, fmt=plistlib.FMT_BINARY))
print(plistlib.loads(Path("Info.bin.plist").read_bytes()))
print(xmlrpc.client.loads(xmlrpc.client.dumps((1, {"a": [2.5, "<é>"]}), "stock.add")))
