"""The cost of a call whose provider reports only tokens."""

from collections.abc import Sequence

from msgspec.structs import replace

from handrail.records.facts import Usage
from handrail.records.specs import AgentSpec

_VENDORS = ("openai", "anthropic")


def priced(usage: Usage, model: str | None, agent: AgentSpec, cache_writes: int = 0) -> Usage:
    """Fill in `usd` from the list prices that genai-prices ships with. Unknown stays None."""
    if usage.usd is not None or usage.tokens is None or not model:
        return usage
    vendor, _, name = model.partition(":")
    if vendor not in _VENDORS:
        vendor, name = "", model
    # Another server may serve a model under a hosted one's name, at any price or none.
    # `openai:NAME` with a base_url is the contract's word that it is a gateway to that vendor.
    if agent.base_url and (agent.model or "").partition(":")[0] not in _VENDORS:
        return usage
    try:
        import genai_prices
    except ImportError:
        return usage
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=cache_writes,
    )
    try:
        price = genai_prices.calc_price(tokens, name, provider_id=vendor or None)
    except (LookupError, ValueError):
        return usage
    return replace(usage, usd=float(price.total_price))


def priced_by_turn(
    total: Usage, turns: Sequence[Usage], model: str | None, agent: AgentSpec
) -> Usage:
    """Vendors charge more for a long request, and the sum of many short ones is not one."""
    if total.usd is not None or total.tokens is None:
        return total
    costs = {turn: priced(turn, model, agent).usd for turn in set(turns)}
    if None in costs.values():
        return total
    return replace(total, usd=sum(costs[turn] or 0 for turn in turns))


def evenly(total: Usage, count: int) -> list[Usage]:
    """`count` turns of one size, for a provider that reports only their sum."""

    def share(tokens: int | None, turn: int) -> int | None:
        return None if tokens is None else (tokens + turn) // count

    counts = (total.input_tokens, total.output_tokens, total.cached_tokens)
    return [Usage(*(share(tokens, turn) for tokens in counts)) for turn in range(count)]
