"""A role's MCP servers, as tools of the `api` provider."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from handrail.agents.api.tools import Tool
from handrail.agents.attachments import mcp_headers, mcp_launch
from handrail.agents.base import AgentRequest
from handrail.agents.verdicts import agent_failure
from handrail.records import limits
from handrail.records.facts import ToolUse
from handrail.records.failures import Failed
from handrail.system.process import Child


async def connect(request: AgentRequest, root: Path, stack: AsyncExitStack) -> dict[str, Tool]:
    """Every tool of every server, by the name that the model uses. `stack` ends the servers."""
    tools = {}
    for name, server in request.mcp.items():
        child, headers = None, mcp_headers(name, server)
        if server.command:
            argv, env = mcp_launch(request, server.command, root)
            child = stack.enter_context(request.launcher.start(argv, cwd=root, env=env))
        try:
            client = Client(_transport(child) if child else _over_http(str(server.url), headers))
            await stack.enter_async_context(client)
            page = await client.list_tools()
            listed = list(page.tools)
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                listed += page.tools
        except Exception as error:  # the client raises groups of its transports' errors
            detail = f"{error!r}\n{child.stderr() if child else ''}"
            hint = "check that the MCP server starts and answers"
            raise Failed(agent_failure("startup_failed", detail, mcp=name, hint=hint)) from error
        for tool in listed:
            tools[re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{name}__{tool.name}")] = Tool(
                ToolUse("mcp", f"{name}/{tool.name}"),
                tool.description or "",
                tool.input_schema,
                partial(_call, client, tool.name),
            )
    return tools


async def _call(client: Client, name: str, arguments: dict[str, Any]) -> str:
    try:
        result = await client.call_tool(name, arguments)
    except MCPError as error:
        return f"error: {error}"
    parts = [_part_text(part) for part in result.content]
    structured = result.structured_content
    if structured is not None and not _repeats(structured, parts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return ("error: " if result.is_error else "") + "\n".join(parts)


def _part_text(part: Any) -> str:
    if part.type == "resource":
        return f"[{part.resource.uri}]\n{getattr(part.resource, 'text', '(binary)')}"
    if part.type == "resource_link":
        return f"[{part.name}: {part.uri}]"
    return str(getattr(part, "text", f"[{part.type}]"))


def _repeats(structured: Any, parts: list[str]) -> bool:
    """Most servers also give their structured result as text, which need not be paid for twice."""
    for text in parts:
        with suppress(ValueError):
            if structured == {"result": text} or structured == json.loads(text):
                return True
    return False


@asynccontextmanager
async def _over_http(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None) as client,  # the step has a timeout
        streamable_http_client(url, http_client=client) as streams,
    ):
        yield streams


@asynccontextmanager
async def _transport(child: Child) -> AsyncIterator[Any]:
    """The library's own stdio transport would start the server outside our supervision."""
    received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    in_thread = partial(anyio.to_thread.run_sync, abandon_on_cancel=True)

    def write(data: bytes) -> None:
        with suppress(OSError):  # the reader reports a server that has gone
            child.stdin.write(data)
            child.stdin.flush()

    async def receive() -> None:
        async with received:
            while line := await in_thread(child.stdout.readline, limits.LINE_BYTES):
                with suppress(ValueError, anyio.BrokenResourceError):  # a banner; our leaving
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await received.send(SessionMessage(message))

    async def send() -> None:
        async with to_send:
            async for item in to_send:
                text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                await in_thread(write, text.encode("utf-8") + b"\n")

    async with incoming, outgoing, anyio.create_task_group() as group:
        group.start_soon(receive)
        group.start_soon(send)
        yield incoming, outgoing
        group.cancel_scope.cancel()
