import xml.etree.ElementTree as ET
from xml.parsers import expat

parser = expat.ParserCreate()
for name in ["XmlDecl", "StartDoctypeDecl", "EndDoctypeDecl", "ElementDecl", "AttlistDecl", "EntityDecl",
             "NotationDecl", "StartElement", "EndElement", "CharacterData", "StartCdataSection", "Comment"]:
    setattr(parser, name + "Handler", lambda *args, name=name: print(name, args))
parser.Parse("""<?xml version="1.0"?><!DOCTYPE book PUBLIC "-//A//B" "book.dtd" [
<!ELEMENT book (title, (p | note)*)> <!ELEMENT p (#PCDATA | em)*>
<!ATTLIST book id ID #REQUIRED kind (a|b) "a" v CDATA #FIXED "1">
<!NOTATION png SYSTEM "png"> <!ENTITY logo SYSTEM "l.png" NDATA png>
<!ENTITY who "W&#233;"> <!ENTITY sig "<em>&who;</em>"> <!-- end -->
]><book id="  x  " by="&who;&#10;">&sig;<![CDATA[]]]]></book>""", True)

laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
try:
    ET.fromstring(f'<!DOCTYPE a [<!ENTITY e0 "{"ha" * 2000}">{laughs}]><a>&e9;</a>')
except ET.ParseError as error:
    print(expat.ErrorString(error.code))

html = ET.XMLParser()
html.entity["nbsp"] = "\xa0"
print(ascii(ET.fromstring('<!DOCTYPE p SYSTEM "x.dtd"><p>a&nbsp;b</p>', html).text))
