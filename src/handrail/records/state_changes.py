"""What changed between two states, so that a log grows with the changes and not with the state."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct


class StateChange(Struct, frozen=True, omit_defaults=True):
    op: Literal["set", "append", "prepend", "remove"]
    path: tuple[str, ...]
    value: Any = None


def changes_between(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[StateChange]:
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (StateChange("remove", (*path, key)) for key in old if key not in new)
        for key, value in new.items():
            if key in old:
                yield from changes_between(old[key], value, (*path, key))
            else:
                yield StateChange("set", (*path, key), value)
    elif not _same(old, new):
        grows = isinstance(old, list | str) and type(old) is type(new) and len(old) > 0
        if grows and _same(old, new[: len(old)]):
            yield StateChange("append", path, new[len(old) :])
        elif grows and _same(old, new[-len(old) :]):
            yield StateChange("prepend", path, new[: -len(old)])
        else:
            yield StateChange("set", path, new)


def with_changes(state: dict[str, Any], changes: Iterable[StateChange]) -> dict[str, Any]:
    """A new state. The old one is left as it was."""
    for change in changes:
        state = _changed(state, change, change.path)
    return state


def _changed(fields: dict[str, Any], change: StateChange, path: tuple[str, ...]) -> dict[str, Any]:
    key = path[0]
    if len(path) > 1:
        return fields | {key: _changed(fields[key], change, path[1:])}
    match change.op:
        case "remove":
            return {name: value for name, value in fields.items() if name != key}
        case "append":
            return fields | {key: fields[key] + change.value}
        case "prepend":
            return fields | {key: change.value + fields[key]}
    return fields | {key: change.value}


def _same(one: Any, other: Any) -> bool:
    """As JSON, where 1 is not true."""
    return msgspec.json.encode(one) == msgspec.json.encode(other)
