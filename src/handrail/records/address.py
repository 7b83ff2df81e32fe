"""A step's address, such as `each[KEY].fix.implement`. The log stores it as that text."""

import re
from typing import NamedTuple

_NAME = re.compile(r"[^.\[:]*")


class Part(NamedTuple):
    step: str
    key: str | None = None  # the lane, where the path goes on into a fan-out

    def __str__(self) -> str:
        return self.step if self.key is None else f"{self.step}[{self.key}]"


class Address(NamedTuple):
    """The path to a step, or to a lane if its last part has a key. With no parts, the run itself.

    A part that has no key and is not the last one is a step that `uses` another contract.
    """

    parts: tuple[Part, ...] = ()
    aside: str | None = None  # work beside the step's own: judge, judge2, pick or compensate

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Any text has a reading, so a user's typo is simply an address that names no step."""
        parts, rest = [], text
        while rest and not rest.startswith(":"):
            name = _NAME.match(rest)
            assert name
            key, rest = _split_key(rest[name.end() :])
            parts.append(Part(name[0], key))
            rest = rest.removeprefix(".")
        return cls(tuple(parts), rest[1:] or None)

    def __str__(self) -> str:
        return ".".join(map(str, self.parts)) + (f":{self.aside}" if self.aside else "")

    @property
    def name(self) -> str:
        """The step's own id, as its contract has it."""
        return self.parts[-1].step

    @property
    def own(self) -> "Address":
        """The step that a judge or a compensation belongs to."""
        return Address(self.parts)

    @property
    def parent(self) -> "Address":
        """The lane, or the `uses` step, that this stands in."""
        return Address(self.parts[:-1])

    @property
    def lane(self) -> "Address":
        """The innermost lane that this is, or is in."""
        keyed = [index for index, part in enumerate(self.parts) if part.key is not None]
        return Address(self.parts[: keyed[-1] + 1] if keyed else ())

    def step(self, name: str) -> "Address":
        """A step of this lane or used contract. A judge's name is `STEP:judge`."""
        own, _, aside = name.partition(":")
        return Address((*self.parts, Part(own)), aside or None)

    def in_lane(self, key: str) -> "Address":
        """One lane of this fan-out."""
        return Address((*self.parts[:-1], Part(self.name, key)))

    def beside(self, aside: str) -> "Address":
        return Address(self.parts, aside)

    def holds(self, inner: "Address") -> bool:
        """Whether `inner` is below this step or lane, at any depth."""
        if not self.parts or len(inner.parts) <= len(self.parts):
            return len(inner.parts) > len(self.parts)
        *above, last = self.parts
        theirs = inner.parts[len(above)]
        same_lane = theirs.step == last.step and last.key in (None, theirs.key)
        return same_lane and list(inner.parts[: len(above)]) == above

    def meets(self, other: "Address") -> bool:
        """Whether one of the two is the other, or is within it."""
        pairs = zip(self.parts, other.parts, strict=False)
        return all(
            a.step == b.step and (a.key == b.key or None in (a.key, b.key)) for a, b in pairs
        )


def can_be_key(key: str) -> bool:
    """A key may hold brackets, unless it would read as two lanes."""
    return "[" not in key.partition("].")[2]


def _split_key(text: str) -> tuple[str | None, str]:
    """A key ends at the last `].` before the next lane opens: see `can_be_key`."""
    if not text.startswith("["):
        return None, text
    first_end = text.find("].")
    next_lane = text.find("[", first_end) if first_end >= 0 else -1
    end = text.rfind("].", 0, next_lane) if next_lane >= 0 else text.rfind("]")
    return (text[1:end], text[end + 1 :]) if end > 0 else (text[1:], "")
