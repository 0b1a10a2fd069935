import ipaddress
import re
from collections import Counter
from http.cookies import SimpleCookie
from pathlib import Path

log = Path("logs/access.log")
addresses = sorted({ipaddress.ip_address(line.split()[0]) for line in log.read_text().splitlines()})
print(list(ipaddress.collapse_addresses(addresses)), Counter(a in ipaddress.ip_network("192.0.2.0/30") for a in addresses))
log.write_text(re.sub(r"(?m)^\S+", lambda m: str(ipaddress.ip_interface(m[0] + "/24").network.network_address), log.read_text()))
print(ipaddress.ip_address("2001:db8:0:0::1").exploded, SimpleCookie('id="a b"; Path=/; theme=dark').output())
