import base64
import binascii
import hashlib
import hmac
import uuid

for name in sorted(hashlib.algorithms_guaranteed):
    with open("web/src/lib/format.js", "rb") as file:
        digest = hashlib.file_digest(file, name)
    print(digest.name, digest.digest_size, digest.copy().hexdigest(*[8] * name.startswith("shake"))[:24])
print(hashlib.blake2b(b"a", digest_size=8, key=b"k", salt=b"s", person=b"p").hexdigest(), hashlib.md5(b"", usedforsecurity=False).hexdigest())
print(hmac.new(b"key", b"body", "sha256").hexdigest(), hmac.compare_digest("a", "a"), hashlib.pbkdf2_hmac("sha1", b"p", b"s", 50).hex())
raw = bytes(range(250, 256)) + b"\0\0\0\0 ok"
for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.b32encode, base64.a85encode, base64.b85encode, binascii.b2a_uu, binascii.b2a_qp):
    print(encode(raw))
print(base64.b64decode("YW Jj\nZA=="), raw.hex(":", 2), binascii.crc32(raw), uuid.uuid5(uuid.NAMESPACE_URL, "stockroom"))
for text in ("YWJ", "Y", "YW*j"):
    try:
        base64.b64decode(text, validate=True)
    except binascii.Error as error:
        print(error)
