"""A diff as expressions see it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from handrail.records.facts import Diff

# An effect's evidence by name, or "". Evidence never changes, so reading it keeps the core pure.
Fetch = Callable[[str, str], str]


class DiffView(Mapping[str, Any]):
    """Its patch is read only if asked for."""

    __slots__ = ("_fetch", "effect", "facts")
    _KEYS = ("added", "modified", "deleted", "lines", "patch")

    def __init__(self, facts: Diff, effect: str | None, fetch: Fetch) -> None:
        self.facts, self.effect, self._fetch = facts, effect, fetch

    def __getitem__(self, key: str) -> Any:
        if key == "review":
            from handrail.proof.change.review_patch import for_review

            return for_review(self["patch"])
        if key not in self._KEYS:
            raise KeyError(key)
        if key == "patch":
            return self._fetch(self.effect, "patch") if self.effect else ""
        return self.facts.lines if key == "lines" else list(getattr(self.facts, key))

    def __contains__(self, key: object) -> bool:
        return key in self._KEYS or key == "review"  # which is too costly to list with the rest

    def __iter__(self) -> Iterator[str]:
        return iter(self._KEYS)

    def __len__(self) -> int:
        return len(self._KEYS)


NO_DIFF = DiffView(Diff(), None, lambda effect, name: "")
