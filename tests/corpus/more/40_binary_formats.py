import array
import struct
import wave
import zlib
from pathlib import Path

png = memoryview(Path("assets/logo.png").read_bytes())
offset = 8
while offset < len(png):
    size, kind = struct.unpack_from(">I4s", png, offset)
    print(kind, size, zlib.crc32(png[offset + 4 : offset + 8 + size]) == int.from_bytes(png[offset + 8 + size :][:4]))
    offset += size + 12
with wave.open("assets/beep.wav") as source, wave.open("assets/reversed.wav", "wb") as target:
    samples = array.array("h", source.readframes(source.getnframes()))
    target.setparams(source.getparams())
    target.writeframes(samples[::-1])
    print(source.getparams(), max(samples), samples[:3])
record = bytearray(struct.pack("<?hQ3sxe5p", True, -2, 2**40, b"abcd", 1.5, b"hi"))
memoryview(record)[1:3].cast("h")[0] = 513
print(record, struct.calcsize("bqh"), list(struct.iter_unpack("!H", b"\0\1\1\0")), (-300).to_bytes(2, "little", signed=True))
for layout, value in [("B", 256), ("i", 1.0), ("2i", 1)]:
    try:
        struct.pack(layout, value)
    except struct.error as error:
        print(error)
