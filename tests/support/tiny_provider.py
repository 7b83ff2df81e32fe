"""A whole provider, as another package would write it: a chat loop with one tool."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from handrail.agents.base import AgentResult, ToolCall
from handrail.agents.prompt import render_prompt
from handrail.agents.signs import client_error
from handrail.agents.verdicts import agent_failure, conclude
from handrail.records.facts import ToolUse
from handrail.records.providers import ProviderFacts

FACTS = ProviderFacts(keys=("base_url",), needs="base_url")
_TOOLS = [{"type": "function", "function": {"name": "write_file"}}]
_UNFINISHED = {"length": "truncated", "content_filter": "refused"}


def call(request):
    result = AgentResult(prompt=render_prompt(request), version="1")
    try:
        return conclude(result, _converse(request, result))
    except HTTPError as error:
        return conclude(result, agent_failure(client_error(error.code) or "unavailable"))


def _converse(request, result):
    messages = [{"role": "user", "content": result.prompt}]
    while True:
        choice = _ask(request, messages)
        message = choice["message"]
        if code := _UNFINISHED.get(choice["finish_reason"]):
            return agent_failure(code)
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for asked in message["tool_calls"]:
            given = json.loads(asked["function"]["arguments"])
            result.tool_calls.append(ToolCall(ToolUse("write", "write", paths=(given["path"],))))
            (request.checkout / given["path"]).write_text(given["content"])
            messages.append({"role": "tool", "tool_call_id": asked["id"], "content": "Written."})


def _ask(request, messages):
    body = json.dumps({"model": request.agent.model, "messages": messages, "tools": _TOOLS})
    post = Request(f"{request.agent.base_url}/chat/completions", body.encode())
    with urlopen(post, timeout=request.timeout) as response:
        return json.load(response)["choices"][0]
