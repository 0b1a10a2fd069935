import io
import xml.sax
from xml.sax.handler import feature_namespaces
from xml.sax.saxutils import XMLFilterBase, XMLGenerator


class Trace(xml.sax.ContentHandler):
    def startElementNS(self, name, qname, attrs):
        print(self._locator.getLineNumber(), self._locator.getColumnNumber(), name, dict(attrs), attrs.getQNames())

    def startPrefixMapping(self, prefix, uri):
        print("prefix", prefix, uri)

    def characters(self, content):
        print(repr(content))


class Upper(XMLFilterBase):
    def characters(self, content):
        super().characters(content.upper())


parser = xml.sax.make_parser()
parser.setFeature(feature_namespaces, True)
parser.setContentHandler(Trace())
parser.parse(io.BytesIO(b'<a xmlns="u" xmlns:p="v">one &lt; two\r\n <p:b p:k=" x\ty "/></a>'))
with open("catalog_upper.xml", "w", encoding="utf-8") as out:
    upper = Upper(xml.sax.make_parser())
    upper.setContentHandler(XMLGenerator(out, "utf-8", short_empty_elements=True))
    upper.parse("config/catalog.xml")
try:
    xml.sax.parseString(b"<a>\n<b></a>", xml.sax.ContentHandler())
except xml.sax.SAXParseException as error:
    print(error)
