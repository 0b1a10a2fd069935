import configparser
import pprint
import tomllib

config = configparser.ConfigParser(inline_comment_prefixes=";", converters={"list": str.split})
config.read("config/app.ini")
config["server"]["hosts"] = "a\nb"
config["cache"] = {"Size": 10}
print(config.getboolean("server", "debug"), config["database"]["label"], config["server"].getlist("hosts"))
with open("config/app.ini", "w") as file:
    config.write(file)
with open("pyproject.toml", "rb") as file:
    pprint.pp(tomllib.load(file), width=60, compact=True)
pprint.pprint(tomllib.loads('a.b = 0x1_F\nt = 2024-03-01T12:00:00+01:00\n[[x]]\ns = """\\u00e9\\\n  z"""\nf = -inf\nd = 07:30:00'))
for text in ["a = 1\na = 2", "a = [1,", "[t\n"]:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        print(error)
