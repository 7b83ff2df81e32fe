"""The tool loop of the `api` provider: ask the model, run what it asks for, and ask again."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import pydantic_ai
from msgspec.structs import astuple, replace
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from handrail.agents.api.login import endpoint
from handrail.agents.api.tools import Toolbox
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.prices import priced
from handrail.agents.signs import client_error, stated_wait
from handrail.agents.verdicts import agent_failure, too_many_tool_calls
from handrail.records.facts import Usage
from handrail.records.failures import Failed, Failure, Stopped
from handrail.records.specs import AgentSpec
from handrail.system.process import STOP_POLL_SECONDS

MAX_TURNS = 500
RETRY_SECONDS = 600  # for which one request is repeated, in an outage
_LONGEST_PAUSE = 30
_CODES = (
    (errors.ModelQuotaExceededError, "quota"),
    (errors.ModelRateLimitError, "rate_limited"),
    (errors.ModelContextWindowExceededError, "context_full"),
    (errors.ModelAuthenticationError, "no_login"),
    (errors.ModelNotFoundError, "unknown_model"),
    (errors.ModelRequestRejectedError, "request_rejected"),
    (errors.ModelTimeoutError, "provider_timeout"),
    (errors.ModelEmptyResponseError, "no_answer"),
    (errors.ContentFilterError, "refused"),
    (errors.OutputTokenLimitExceeded, "truncated"),
    (errors.ModelAPIError, "unavailable"),
    (errors.UserError, "request_rejected"),
)
_FINISHED = ("stop", "tool_call", "end_turn", "stop_sequence", "eos", "eos_token")


def converse(request: AgentRequest, result: AgentResult) -> str | Failure | None:
    """Fills in `result` as it goes, so that a failure keeps its tool log and its usage."""
    result.version = f"pydantic-ai {pydantic_ai.__version__}"

    async def until_stopped() -> str | Failure | None:
        task = asyncio.create_task(_session(request, result))
        while not task.done() and not request.launcher.stop.is_set():
            await asyncio.wait([task], timeout=STOP_POLL_SECONDS)
        if task.cancel():
            await asyncio.gather(task, return_exceptions=True)
            raise Stopped
        return task.result()

    verdict = asyncio.run(until_stopped())
    if isinstance(verdict, Failure) and request.launcher.stop.is_set():
        raise Stopped  # ending its MCP servers is what made the call fail
    return verdict


async def _session(request: AgentRequest, result: AgentResult) -> str | Failure | None:
    async with AsyncExitStack() as stack:
        # Nothing may be raised through the stack: the MCP client would wrap it in a group.
        try:
            model, agent = await _model(request.agent, stack)
            root = request.checkout or stack.enter_context(request.launcher.temp_dir())
            toolbox = Toolbox(request, root, result.tool_calls)
            if request.mcp:
                from handrail.agents.api.mcp_tools import connect

                toolbox.tools |= await connect(request, root, stack)
            return await _loop(model, agent, toolbox, request, result)
        except Failed as error:
            return error.failure
        except Exception as error:  # a server can answer with anything at all
            return _failure(error)


async def _loop(
    model: Model, agent: AgentSpec, toolbox: Toolbox, request: AgentRequest, result: AgentResult
) -> str | Failure | None:
    tools = [
        ToolDefinition(name=name, description=tool.description, parameters_json_schema=tool.schema)
        for name, tool in toolbox.offered().items()
    ]
    parameters = ModelRequestParameters(function_tools=tools)
    messages: list[ModelMessage] = [ModelRequest.user_text_prompt(result.prompt)]
    result.model = model.model_name
    ask = partial(
        model_request, model, messages, model_request_parameters=parameters, instrument=False
    )
    limit, deadline = request.permissions.max_tool_calls, time.monotonic() + request.timeout
    for turn in range(MAX_TURNS):
        # With no conversation to lose, the core should choose between waiting and another agent.
        patience = min(RETRY_SECONDS, (deadline - time.monotonic()) / 2) if turn else 0
        response = await _despite_outage(ask, patience)
        usage = _usage(response, f"{model.system}:{model.model_name}", agent)
        result.usage = _sum(result.usage, usage) if turn else usage
        result.model = response.model_name or result.model  # an alias answers as its snapshot
        result.stdout += f"{response.text}\n" if response.text else ""
        if cause := _unfinished(response):
            return cause
        if not response.tool_calls:
            return response.text
        returns = []
        for asked in response.tool_calls:
            if limit is not None and len(result.tool_calls) >= limit:
                return too_many_tool_calls(limit)
            output = await toolbox.call(asked.tool_name, asked.args_as_json_str())
            returns.append(ToolReturnPart(asked.tool_name, output, asked.tool_call_id))
        messages += [response, ModelRequest(returns)]
    return agent_failure("output_limit", turns=MAX_TURNS, hint="give the step less to do")


async def _despite_outage(
    ask: Callable[[], Awaitable[ModelResponse]], patience: float
) -> ModelResponse:
    """Repeat one request, so that the turns before it are not paid for again."""
    give_up_at, pause = time.monotonic() + patience, 0.5
    while True:
        try:
            return await ask()
        except errors.ModelAPIError as error:
            cause = _failure(error)
            asked_for = (cause.retry_at or 0) - time.time()
            wait = max(asked_for, pause * random.uniform(0.75, 1.25))
            is_outage = cause.code in ("rate_limited", "unavailable")
            if not is_outage or time.monotonic() + wait > give_up_at:
                raise
        await asyncio.sleep(wait)
        pause = min(pause * 2, _LONGEST_PAUSE)


def _unfinished(response: ModelResponse) -> Failure | None:
    """Fails closed: servers say `error`, `abort` and more, which the library gives as None."""
    details, text = response.provider_details or {}, response.text or ""
    if details.get("refusal") or response.finish_reason == "content_filter":
        return agent_failure("refused", str(details.get("refusal") or text))
    if response.finish_reason == "length":
        return agent_failure("truncated", text)
    reason = str(response.finish_reason or details.get("finish_reason") or "stop")
    return None if reason.lower() in _FINISHED else agent_failure("unavailable", text, ended=reason)


async def _model(agent: AgentSpec, stack: AsyncExitStack) -> tuple[Model, AgentSpec]:
    """The model, and the agent with the address that it really uses."""
    if not agent.model:
        hint = "name a model: `model:` in the contract, or --agent api:MODEL"
        raise Failed(agent_failure("unknown_model", hint=hint))
    vendor, name, url, key_name, key = endpoint(agent)
    if not key and not url:
        raise Failed(agent_failure("no_login", hint=f"set {key_name}, or give a `base_url`"))
    # The library neither retries nor times out: that is done here, and by the step's timeout.
    options: dict[str, Any] = {"api_key": key or "none", "base_url": url, "max_retries": 0}
    options["timeout"] = None
    agent = replace(agent, base_url=url)
    if vendor == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
        from pydantic_ai.providers.anthropic import AnthropicProvider

        claude = await stack.enter_async_context(AsyncAnthropic(**options))
        provider = AnthropicProvider(anthropic_client=claude)
        cached = AnthropicModelSettings(anthropic_cache_messages=True)
        return AnthropicModel(name, provider=provider, settings=cached), agent
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = await stack.enter_async_context(AsyncOpenAI(**options))
    protocol = OpenAIChatModel if url else OpenAIResponsesModel
    return protocol(name, provider=OpenAIProvider(openai_client=client)), agent


def _usage(response: ModelResponse, model: str, agent: AgentSpec) -> Usage:
    used = response.usage
    if not used.input_tokens:  # the library's word for a server that does not count
        return Usage()
    usage = Usage(used.input_tokens, used.output_tokens, used.cache_read_tokens)
    return priced(usage, model, agent, used.cache_write_tokens)


def _sum(first: Usage, second: Usage) -> Usage:
    pairs = zip(astuple(first), astuple(second), strict=True)
    return Usage(*(None if a is None or b is None else a + b for a, b in pairs))


def _failure(error: Exception) -> Failure:
    code = next((code for kind, code in _CODES if isinstance(error, kind)), "crashed")
    if code in ("unavailable", "request_rejected"):
        code = client_error(getattr(error, "status_code", 0)) or code
    wait = getattr(error, "retry_after", None) or stated_wait(str(error))
    detail = f"{type(error).__name__}: {error}"
    return agent_failure(code, detail, retry_at=time.time() + wait if wait else None)
