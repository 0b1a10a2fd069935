import io
import xml.etree.ElementTree as ET
from xml.dom import pulldom

for encoding in ["utf-8", "utf-16", "iso-8859-1", "windows-1252", "koi8-r", "us-ascii", "shift_jis", "no-such"]:
    text = f'<?xml version="1.0" encoding="{encoding}"?><a k="é">€ я</a>'
    try:
        root = ET.fromstring(text.encode("ascii" if encoding == "no-such" else encoding, "xmlcharrefreplace"))
        print(encoding, root.attrib, root.text)
    except (ValueError, LookupError) as error:
        print(encoding, type(error).__name__, error)
print(ET.fromstring(b"\xef\xbb\xbf<a>x\r\ny\rz</a>").text.encode())

source = ("<log xmlns:x='u'>" + "".join(f"<e n='{n}'>é{n}</e>" for n in range(5000)) + "</log>").encode()
total = 0
for event, item in ET.iterparse(io.BytesIO(source), ["start-ns", "end"]):
    if event == "start-ns":
        print(item)
    elif item.tag == "e":
        total += int(item.get("n")) + len(item.text)
        item.clear()
print(total)

pull = ET.XMLPullParser(["start", "end", "comment"])
for byte in "<a><!--ü--><b>€</b></a>".encode():
    pull.feed(bytes([byte]))
pull.close()
print([(event, item.text) for event, item in pull.read_events()])
print([event for event, _ in pulldom.parseString("<a><b/>t</a>")])
