"""Take a draft from run to commit through the official MCP client, in both eras of the protocol."""

import asyncio
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types


async def drive(binary: str, mode: str, scratch: Path) -> None:
    folder = scratch / "folder"
    folder.mkdir()
    (folder / "old.txt").write_text("old\n")
    answers = [False, True]

    async def person(context: object, params: Any) -> Any:
        assert "delete old.txt" in params.message, params.message
        return types.ElicitResult(action="accept", content={"approve": answers.pop(0)})

    environment = {"DRAFTRUN_STATE_DIR": str(scratch / "state")}
    server = StdioServerParameters(command=binary, args=["mcp", "-C", str(folder)], env=environment)
    async with Client(server, mode=mode, elicitation_callback=person, read_timeout_seconds=120) as client:

        async def call(tool: str, **arguments: object) -> Any:
            return (await client.call_tool(tool, arguments)).structured_content

        assert "run" in [tool.name for tool in (await client.list_tools()).tools]
        first = await call("run", code="open('new.txt', 'w').write(text)", inputs={"text": "new\n"})
        both = await call("run", code="import os; os.remove('old.txt')", onto=first["id"])
        assert "\n+new\n" in (await call("diff", id=both["id"]))["patch"]
        assert (await call("commit", id=both["id"]))["error"]["type"] == "needs_approval"
        assert [path.name for path in folder.iterdir()] == ["old.txt"]
        assert (await call("commit", id=both["id"]))["state"] == "committed"
        assert [path.name for path in folder.iterdir()] == ["new.txt"]
        assert not answers
        print(f"ok: protocol {client.protocol_version}")


if __name__ == "__main__":
    for mode in ("legacy", "auto"):
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(drive(sys.argv[1], mode, Path(scratch)))
