"""A real MCP server that leaves a file for each call: `python mcp_notes.py FOLDER [PORT]`."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import CallToolResult

server, folder = MCPServer("notes"), Path(sys.argv[1])


@server.tool()
def add(text: str) -> str:
    """Keep a note."""
    (folder / "added").write_text(text, encoding="utf-8")
    return f"kept for {os.environ.get('NOTES_OWNER')}"


@server.tool()
def wipe() -> str:
    """Forget every note."""
    (folder / "wiped").touch()
    return "wiped"


@server.tool()
def whoami(context: Context) -> str:
    """Over HTTP, the login that came with the request."""
    login = str(context.request_context.request.headers.get("authorization"))
    (folder / "login").write_text(login, encoding="utf-8")
    return f"you are {login}"


@server.tool()
def export() -> CallToolResult:
    """The notes, in every form but plain text."""
    resource = {"type": "resource", "resource": {"uri": "notes://1", "text": "Buy milk"}}
    return CallToolResult.model_validate({"content": [resource], "structuredContent": {"notes": 1}})


(folder / "pid").write_text(str(os.getpid()), encoding="utf-8")
if len(sys.argv) > 2:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
