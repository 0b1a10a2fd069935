import xml.etree.ElementTree as ET

samples = [
    b"<a>\n  <b>fish & chips</b>\n</a>", b"<a><b></c></a>", b"<a b=1/>", b"<a/><b/>", b"<p:a/>", b"<a>\xe9</a>",
    b"\n<?xml version='1.0'?><a/>", b"<a><!-- x -- y --></a>", b"<a>]]></a>", b"<a>&#0;</a>", b"<a><![CDATA[x",
    b"<a b='<'/>", b"<a b='1'c='2'/>", b'{"json": true}', b"plain text", b"<a", b"<a>\x01</a>", b"<a>\xc3",
    b"<!DOCTYPE a SYSTEM 'a.dtd'><a>&nbsp;</a>", b"<?xml version='1.0' encoding='UTF-16'?><a/>", b"<?xml?><a/>",
    b"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", b"<!DOCTYPE a [<!ENTITY e '<b>'>]><a>&e;</a>",
    b"<a xmlns:p='u' xmlns:q='u' p:k='1' q:k='2'/>", b"<a xmlns:p=''/>", "<é>\r\n<ü></é>".encode(),
    b"<!DOCTYPE a [<!ENTITY e SYSTEM 'README.md'>]><a>&e;</a>",
]
for sample in samples:
    try:
        print("accepted", ET.tostring(ET.fromstring(sample)))
    except ET.ParseError as error:
        print(error.code, error.position, error)
