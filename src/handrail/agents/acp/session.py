"""Any agent that speaks the Agent Client Protocol: one session and one prompt for each call."""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from msgspec import ValidationError

from handrail.agents import verdicts
from handrail.agents.acp import opencode
from handrail.agents.acp.events import AcpReader
from handrail.agents.acp.presets import PRESETS
from handrail.agents.acp.repo_settings import settings_set_aside
from handrail.agents.attachments import mcp_headers, mcp_launch, project_instructions
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.deadline import within_timeout
from handrail.agents.prompt import render_prompt
from handrail.agents.signs import startup_failure
from handrail.records import limits
from handrail.records.facts import Usage
from handrail.records.failures import Failed, Failure
from handrail.records.specs import Command
from handrail.system.environment import child_environment
from handrail.system.process import Child
from handrail.system.text import readable
from handrail.system.tree import missing_program

_VERSION = 1
_MOST_DENIALS = 20  # that end a turn, after each of which the agent is told to go on
_GO_ON = "That call was denied. Go on in another way that your role allows, then give your answer."


def call(request: AgentRequest) -> AgentResult:
    agent = request.agent
    # A preset turns the repository's settings off, and its instructions would go with them.
    instructions = project_instructions(request.checkout) if agent.preset else ""
    prompt = render_prompt(request, instructions=instructions, reads_by_shell=True)
    result = AgentResult(prompt=prompt)
    with request.launcher.temp_dir() as folder, request.launcher.temp_dir() as empty:
        root = (request.checkout or empty).resolve()
        program = Command(agent.run or (agent.preset or "",)).argv
        extra: dict[str, str] = {}
        flags: list[str] = []
        names = list(agent.pass_env)
        if preset := PRESETS.get(agent.preset or ""):
            program = [agent.run] if isinstance(agent.run, str) else program
            flags, extra = preset.settings(request, folder)
            names += preset.variables(agent)
        result.command = [*program, *flags, *agent.args]
        env = child_environment({**extra, **request.tool_env, **agent.env}, names)
        reader = AcpReader(request, root, [preset.own_folder(env)] if preset else [])
        children: list[Child] = []

        def work(timed: AgentRequest) -> str | Failure | None:
            with ExitStack() as starting:
                starting.enter_context(settings_set_aside(root))
                with timed.launcher.start(result.command, cwd=root, env=env) as child:
                    children.append(child)
                    return _Session(child, reader, result).run(root, on_ready=starting.close)

        verdict = within_timeout(request, work)
    for child in children:
        result.stderr, result.exit_code = child.stderr(), child.exit_code
    if verdict is None and reader.started:  # it left without a word
        verdict = verdicts.agent_failure("crashed", result.stderr, exit=result.exit_code)
    elif verdict is None:
        verdict = startup_failure(result.stderr, exit=result.exit_code)
    result.tool_calls, result.model = list(reader.tool_calls.values()), reader.model
    if preset and not preset.COUNTS_EVERY_TURN and reader.tool_calls:
        reader.usage = Usage(usd=reader.usage.usd)
    reader.model = (reader.model or "").rpartition("/")[2]  # price lists leave out the vendor
    result.usage = reader.priced_usage()
    return verdicts.conclude(result, verdict)


class _Session:
    def __init__(self, child: Child, reader: AcpReader, result: AgentResult) -> None:
        self._child, self._reader, self._result = child, reader, result
        self._lines: list[str] = []
        self._size = self._asked = 0

    def run(self, root: Path, on_ready: Callable[[], None]) -> str | Failure | None:
        """`on_ready` is called when the agent has its session, just before the prompt is sent."""
        try:
            return self._converse(root, on_ready)
        except EOFError:
            return None
        except (LookupError, TypeError, AttributeError, ValidationError) as error:
            return verdicts.agent_failure("crashed", f"a reply could not be read: {error!r}")
        finally:
            self._result.stdout = limits.trim("".join(self._lines), limits.EVIDENCE_BYTES)

    def _converse(self, root: Path, on_ready: Callable[[], None]) -> str | Failure:
        reader, agent = self._reader, self._reader.request.agent
        hello = self._ask("initialize", protocolVersion=_VERSION, clientCapabilities={})
        if hello["protocolVersion"] != _VERSION:
            detail = f"it speaks version {hello['protocolVersion']} of the protocol, not {_VERSION}"
            return verdicts.agent_failure("startup_failed", detail)
        if version := (hello.get("agentInfo") or {}).get("version"):
            self._result.version = str(version)
        speaks_http = ((hello.get("agentCapabilities") or {}).get("mcpCapabilities") or {}).get(
            "http"
        )
        for name, server in reader.request.mcp.items():
            if server.url and not speaks_http:
                hint = "this agent cannot reach an MCP server by `url`; give it one with `run`"
                return verdicts.agent_failure("startup_failed", mcp=name, hint=hint)
        session = self._ask("session/new", cwd=str(root), mcpServers=_servers(reader.request, root))
        ours = {"sessionId": session["sessionId"]}
        options = [o for o in session.get("configOptions") or () if o.get("category") == "model"]
        if agent.model and not agent.preset and options:
            chosen = {"configId": options[0]["id"], "value": agent.model}
            self._ask("session/set_config_option", **ours, **chosen)
        elif agent.model and not agent.preset:
            self._ask("session/set_model", **ours, modelId=agent.model)
        picked = str(options[0]["currentValue"]) if options else None
        reader.model = agent.model or picked
        if agent.preset == "opencode":
            opencode.refuse_free_model(agent, picked)
        on_ready()
        for text in (self._result.prompt, *[_GO_ON] * _MOST_DENIALS):
            reply = self._ask("session/prompt", **ours, prompt=[{"type": "text", "text": text}])
            if not reader.gave_up(reply):
                break
        return reader.outcome(reply)

    def _ask(self, method: str, **params: Any) -> Any:
        """Send a request, and serve the agent until its reply comes."""
        reader = self._reader
        self._asked += 1
        self._send({"id": self._asked, "method": method, "params": params})
        while self._asked not in reader.replies:
            line = self._child.stdout.readline(limits.LINE_BYTES + 1)
            self._size += len(line)
            if len(line) > limits.LINE_BYTES or self._size > limits.OUTPUT_BYTES:
                raise Failed(verdicts.agent_failure("output_limit"))
            if not line:
                raise EOFError
            self._lines.append(readable(line))
            reader.read_line(line)
            if reader.stopped_for:
                raise Failed(reader.stopped_for)
            while reader.outbox:
                self._send(reader.outbox.pop(0))
        reply = reader.replies.pop(self._asked)
        if reply.get("error") is not None:
            raise Failed(reader.failure(method, reply["error"]))
        return reply["result"]

    def _send(self, message: dict[str, Any]) -> None:
        with suppress(BrokenPipeError):  # the next read finds that it has gone
            self._child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._child.stdin.flush()


def _servers(request: AgentRequest, root: Path) -> list[dict[str, Any]]:
    servers: list[dict[str, Any]] = []
    for name, server in request.mcp.items():
        if server.command:
            argv, env = mcp_launch(request, server.command, root)
            # The protocol wants an absolute path.
            named = str(root / argv[0]) if os.sep in argv[0] else argv[0]
            if not (program := shutil.which(named, path=env.get("PATH"))):
                raise missing_program(argv[0])
            program = os.path.abspath(program)
            servers.append({"name": name, "command": program, "args": argv[1:], "env": _pairs(env)})
        else:
            headers = _pairs(mcp_headers(name, server))
            servers.append({"name": name, "type": "http", "url": server.url, "headers": headers})
    return servers


def _pairs(values: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in values.items()]
