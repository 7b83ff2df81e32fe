"""Plain data as YAML that a person would write, and that reads back the same."""

import json
import re
from collections.abc import Iterator
from typing import Any

_PLAIN = re.compile(r"(?!(?i:true|false|null)$)[A-Za-z_/][\w./-]*(?: [\w./=-]+)*", re.ASCII)
_WIDTH = 80


def yaml_text(data: dict[str, Any]) -> str:
    return "".join(f"{line}\n" for key, value in data.items() for line in _block(key, value, ""))


def _block(key: str | None, value: Any, indent: str) -> Iterator[str]:
    """With no key, an item of a list."""
    head, inner = indent + ("-" if key is None else f"{_flow(key)}:"), f"{indent}  "
    if _is_lines(value):
        yield f"{head} |" + ("" if value.endswith("\n") else "-")
        yield from (line and inner + line for line in value.removesuffix("\n").split("\n"))
    elif not (isinstance(value, dict | list) and value) or _is_short(value):
        yield f"{head} {_flow(value)}"
    else:
        pairs = value.items() if isinstance(value, dict) else ((None, item) for item in value)
        lines = (line for name, item in pairs for line in _block(name, item, inner))
        yield f"{head} {next(lines).lstrip()}" if key is None else head
        yield from lines


def _is_lines(value: Any) -> bool:
    if not isinstance(value, str) or "\n" not in value or value[0].isspace():
        return False
    ends_cleanly = bool(value.removesuffix("\n").rpartition("\n")[2])
    return ends_cleanly and re.sub("[\n\t]", "", value).isprintable()


def _is_short(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    flat = not any(isinstance(item, dict) or _is_lines(item) for item in items)
    return flat and len(_flow(value)) <= _WIDTH


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
