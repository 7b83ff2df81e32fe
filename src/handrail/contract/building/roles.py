"""Resolving agents, MCP servers and roles."""

from dataclasses import replace
from typing import Any

from msgspec import structs

from handrail.agents import registry
from handrail.contract.building.values import Values
from handrail.contract.document import AgentDoc, ContractDoc, RoleDoc, listed
from handrail.contract.model import Agent, CommandTemplate, Role
from handrail.contract.problems import Where, suggest
from handrail.records.failures import HandrailError
from handrail.records.specs import AgentSpec, McpServer, Permissions

_TOOLS = ("read", "write", "shell", "web")
_GLOBS = ("read", "write", "create", "protect")
_PROVIDER_KEYS = ("call", "base_url", "preset", "run", "args")  # each provider takes some


class Roles:
    def __init__(self, doc: ContractDoc, values: Values, override: str | None) -> None:
        self._doc, self._values, self._source = doc, values, values.source
        self._agents = {n: self._declared(n, agent) for n, agent in doc.agents.items()}
        self._servers = {name: self._server(name) for name in doc.mcp}
        self._default = self._candidates(doc.defaults.agent, ("defaults", "agent"))
        if override:
            try:
                self._default = tuple(map(self._agent, _listed_in_flag(override)))
            except ValueError as error:
                raise HandrailError(f"--agent: {error}") from None
        self._roles = {n: self._role(n, role, ("roles", n)) for n, role in doc.roles.items()}

    def named(self, name: str, where: Where) -> Role:
        if name not in self._roles:
            self._source.error(where, f'unknown role "{name}"', suggest(name, self._roles))
            return self._role(name, RoleDoc(), where)
        return self._roles[name]

    def of_step(self, name: str | None, step: RoleDoc, where: Where) -> Role:
        """A step may choose its role's agent and cap its tool calls, but not widen it."""
        if name is None:
            return self._role(None, step, where)
        role = self.named(name, (*where, "role"))
        for key in ("tools", *_GLOBS, "commands", "sandbox", "strict"):
            if getattr(step, key) is not None:
                message = f'"{key}" cannot stand beside "role"'
                self._source.error((*where, key), message, f'move it to the role "{name}"')
        caps = [c for c in (step.max_tool_calls, role.permissions.max_tool_calls) if c is not None]
        return replace(
            role,
            agents=self._candidates(step.agent, (*where, "agent")) or role.agents,
            learned=step.routing == "learned" if step.routing else role.learned,
            permissions=structs.replace(role.permissions, max_tool_calls=min(caps, default=None)),
        )

    def _role(self, name: str | None, doc: RoleDoc, where: Where) -> Role:
        tools = ("read",) if doc.tools is None else tuple(doc.tools)
        servers = {}
        for index, tool in enumerate(tools):
            server = tool.removeprefix("mcp:").partition("/")[0]
            if tool.startswith("mcp:") and server in self._servers:
                servers[server] = self._servers[server]
            elif tool.startswith("mcp:"):
                hint = f"declare it at the top: mcp: {{{server}: {{run: COMMAND}}}}"
                hint = suggest(server, self._servers) if self._servers else hint
                self._source.error((*where, "tools", index), f'unknown MCP server "{server}"', hint)
            elif tool not in _TOOLS:
                hint = suggest(tool, [*_TOOLS, *(f"mcp:{each}" for each in self._servers)])
                self._source.error((*where, "tools", index), f'unknown tool "{tool}"', hint)
        for key, tool in (("write", "write"), ("create", "write"), ("commands", "shell")):
            if getattr(doc, key) and tool not in tools:
                message = f'"{key}" has no effect without the tool "{tool}"'
                self._source.error((*where, key), message, f'add "{tool}" to tools')
        written: dict[str, Any] = {
            key: tuple(listed(getattr(doc, key)))
            for key in (*_GLOBS, "commands")
            if getattr(doc, key) is not None
        }
        permissions = Permissions(
            tools,
            max_tool_calls=doc.max_tool_calls,
            sandbox=bool(doc.sandbox),
            strict=bool(doc.strict),
            **written,
        )
        globs = {
            key: self._values.globs(getattr(doc, key), (*where, key))
            for key in _GLOBS
            if key in written
        }
        agents = self._candidates(doc.agent, (*where, "agent")) or self._default
        learned = (doc.routing or self._doc.defaults.routing) == "learned"
        return Role(name, where, agents, learned, permissions, globs, servers)

    def _candidates(self, names: str | list[str] | None, where: Where) -> tuple[Agent, ...]:
        agents = []
        for name in dict.fromkeys(listed(names)):
            try:
                agents.append(self._agent(name))
            except ValueError as error:
                self._source.error(where, str(error))
                agents.append(Agent(AgentSpec(name, "api"), None))
        return tuple(agents)

    def _agent(self, written: str) -> Agent:
        """NAME[:MODEL], where NAME is an entry of `agents`, a provider or a preset."""
        if written in self._agents:
            return self._agents[written]
        name, _, rest = written.partition(":")
        if name in self._agents:
            agent = self._agents[name]
            return replace(agent, spec=structs.replace(agent.spec, name=written, model=rest))
        if name not in registry.BUILT_IN and (provider := registry.presets().get(name)):
            return Agent(AgentSpec(written, provider, rest or None, preset=name), None)
        if not registry.is_provider(name):
            choices = [*self._agents, *registry.provider_names(), *registry.presets()]
            raise ValueError(f'unknown agent "{name}"; {suggest(name, dict.fromkeys(choices))}')
        needed = registry.provider_named(name).FACTS.needs
        if needed and not rest:
            raise ValueError(f'"{name}" needs more: write {name}:{needed.upper()}')
        given: dict[str, Any] = {"provider": name, needed or "model": rest or None}
        return Agent(AgentSpec(written, **given), None)

    def _check_keys(self, doc: AgentDoc, where: Where) -> None:
        facts = registry.provider_named(doc.provider).FACTS
        if facts.needs and not getattr(doc, facts.needs) and not doc.preset:
            self._source.error(where, f'the provider "{doc.provider}" needs "{facts.needs}"')
        for key in _PROVIDER_KEYS:
            if getattr(doc, key) and key not in facts.keys:
                self._source.error((*where, key), f'"{doc.provider}" does not take "{key}"')

    def _declared(self, name: str, doc: AgentDoc) -> Agent:
        where = ("agents", name)
        if not registry.is_provider(doc.provider):
            hint = suggest(doc.provider, registry.provider_names())
            self._source.error((*where, "provider"), f'unknown provider "{doc.provider}"', hint)
            return Agent(AgentSpec(name, "api"), None)
        self._check_keys(doc, where)
        if doc.call and not all(doc.call.partition(":")):
            self._source.error((*where, "call"), '"call" must be module:function')
        run = tuple(doc.run) if isinstance(doc.run, list) else doc.run
        spec = AgentSpec(
            name,
            doc.provider,
            doc.model,
            run,
            tuple(doc.args),
            doc.call,
            doc.base_url,
            doc.preset,
            doc.env,
            tuple(doc.pass_env),
        )
        command = None
        if run:
            command = self._values.command(doc, where)
        elif doc.env:
            command = CommandTemplate("", self._values.env(doc.env, where), (), False, None)
        return Agent(spec, command, doc.deprecated)

    def _server(self, name: str) -> tuple[McpServer, CommandTemplate | None]:
        doc, where = self._doc.mcp[name], ("mcp", name)
        if (doc.run is None) == (doc.url is None):
            self._source.error(where, 'an MCP server needs either "run" or "url"')
        if doc.headers and doc.run:
            message = '"headers" are for a server with "url"'
            self._source.error(
                (*where, "headers"), message, 'give a program its token by "pass_env"'
            )
        server = McpServer(url=doc.url, headers=doc.headers)
        return server, self._values.command(doc, where) if doc.run else None


def _listed_in_flag(text: str) -> list[str]:
    """Commas part the names. After `command:` they are its own, up to the next `,command:`."""
    before, prefix, commands = text.partition("command:")
    first, *others = commands.split(",command:")
    names = before.split(",")
    names[-1] += prefix + first
    return [*names, *(prefix + command for command in others)]
