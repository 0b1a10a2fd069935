from pathlib import Path
from xml.dom import minidom

document = minidom.parseString("""<?xml version="1.0" encoding="utf-8" standalone="yes"?>
<!DOCTYPE resources [
  <!ENTITY app "Stockroom">
  <!ATTLIST string translatable CDATA "true">
]>
<?xml-stylesheet href="a.xsl"?>
<resources xmlns:tools="http://schemas.android.com/tools" xml:lang="en">
  <!-- titles -->
  <string name="title" tools:ignore="Typos">&app; &amp; more</string>
  <string name="html"><![CDATA[<b>bold</b>]]></string>
</resources>""")
node = document.createElement("string")
node.setAttribute("name", 'say "hi"')
node.appendChild(document.createTextNode("a < b"))
document.documentElement.appendChild(node)
for string in document.getElementsByTagName("string"):
    print(sorted(string.attributes.keysNS(), key=str), [child.nodeName for child in string.childNodes])
print(document.doctype.entities.item(0).firstChild.data, document.standalone, document.encoding)
Path("strings.xml").write_bytes(document.toprettyxml(indent="  ", encoding="utf-8"))
print(document.toxml())
