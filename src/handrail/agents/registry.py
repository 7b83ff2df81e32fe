"""Every provider by name: Handrail's own, and those that installed packages add."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from handrail.records.failures import HandrailError
from handrail.records.providers import ProviderFacts

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult

BUILT_IN = ("codex", "claude", "acp", "api", "command", "python", "static")
ENTRY_POINTS = "handrail.providers"


class Provider(Protocol):
    """A module. Importing it must be cheap, since checking a contract does so for the facts."""

    @property
    def FACTS(self) -> ProviderFacts: ...

    def call(self, request: "AgentRequest") -> "AgentResult":
        """May raise Stopped or Failed, and leaves no process behind."""


class ProviderError(HandrailError):
    """No provider has that name, or the package that adds it does not load."""


def provider_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_installed()]))


def is_provider(name: str) -> bool:
    return name in BUILT_IN or name in _installed()


@cache
def provider_named(name: str) -> Provider:
    """A package cannot replace one of Handrail's own."""
    if name in BUILT_IN:
        return cast(Provider, import_module(f"handrail.agents.{name}"))
    if not (target := _installed().get(name)):
        raise ProviderError(f'no installed package has the provider "{name}"')
    from pkgutil import resolve_name

    try:
        provider = resolve_name(target)
        if not isinstance(provider.FACTS, ProviderFacts) or not callable(provider.call):
            raise TypeError("it needs FACTS, a ProviderFacts, and the function call")
    except Exception as error:  # someone else's code
        raise ProviderError(f'the provider "{name}" ({target}) does not load: {error!r}') from error
    return cast(Provider, provider)


def presets() -> dict[str, str]:
    """The provider of each preset."""
    return {preset: name for name in BUILT_IN for preset in provider_named(name).FACTS.presets}


def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow, and needless for our own providers

    return {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
