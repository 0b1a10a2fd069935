for text in ["一\0\0", "\u010aab\u010a\n", "\u00a0voilà\u00a0", "\x0b a\u2003\x0c", ""]:
    for kind in bytes, bytearray:
        data = kind(text.encode())
        print(data.strip(), data.rstrip(b"\0"), data.strip(b"\r\n"), data.lstrip(None), data.lstrip(b"\xc2\xa0"))
print(b"\xffa\xff\xff".rstrip(b"\xff"), b"\xef\xbb\xbfa".lstrip(memoryview(b"\xef\xbb\xbf")), b"aba".strip(b""))

with open("lines.txt", "w", newline="") as file:
    file.write("one\né日\r\nthree\rfour and more\n\r\nend" * 2)
for newline in [None, "", "\n"]:
    for size in [1, 4, 6, 40]:
        with open("lines.txt", newline=newline) as file:
            print(file.readline(0), list(iter(lambda: file.readline(size), "")))
