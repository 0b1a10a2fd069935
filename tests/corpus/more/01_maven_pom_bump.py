import xml.etree.ElementTree as ET
from pathlib import Path

Path("pom.xml").write_text("""<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 maven-4.0.0.xsd">
  <!-- managed by the release script -->
  <version>1.0</version>
  <dependencies>
    <dependency><artifactId>junit</artifactId><version>4.12</version></dependency>
    <?m2e ignore?>
    <dependency><artifactId>guava</artifactId><version>[30,31)</version></dependency>
  </dependencies>
  <description><![CDATA[Tools & <parts>]]> &#169; &#x20AC;</description>
</project>
""")
ns = {"m": "http://maven.apache.org/POM/4.0.0"}
ET.register_namespace("", ns["m"])
tree = ET.parse("pom.xml", ET.XMLParser(target=ET.TreeBuilder(insert_comments=True, insert_pis=True)))
tree.find(".//m:dependency[m:artifactId='junit']/m:version", ns).text = "4.13.2"
print([e.text for e in tree.findall(".//{*}artifactId")], tree.findtext("m:description", namespaces=ns))
ET.indent(tree)
tree.write("pom.xml", encoding="UTF-8", xml_declaration=True)
print(Path("pom.xml").read_text())
print(ET.canonicalize(from_file="pom.xml", strip_text=True))
