import email
import mailbox
import mimetypes
from email import policy
from email.message import EmailMessage
from pathlib import Path

message = EmailMessage()
message["From"], message["To"] = "Café <shop@example.com>", "a@example.com, B <b@example.com>"
message["Subject"] = "Bestellübersicht " * 6
message.set_content("Größe XL\n" + "long line " * 12)
kind = mimetypes.guess_type("assets/logo.png")[0].split("/")
message.add_attachment(Path("assets/logo.png").read_bytes(), *kind, filename="lögo.png")
message.set_boundary("BOUNDARY")
Path("order.eml").write_bytes(message.as_bytes())
parsed = email.message_from_bytes(Path("order.eml").read_bytes(), policy=policy.default)
print(parsed["subject"], [a.addr_spec for a in parsed["to"].addresses], [p.get_filename() for p in parsed.walk()])
box = mailbox.mbox("orders.mbox")
box.lock()
box.add(b"From shop Fri Mar  1 12:00:00 2024\n" + message.as_bytes())
box.close()
print([m["from"] for m in mailbox.mbox("orders.mbox")])
