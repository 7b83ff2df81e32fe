"""Reading a user's YAML (or JSON) into plain data, with the line of every value."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

from handrail.contract.problems import ContractError, Problem, Source, Where
from handrail.records import limits
from handrail.records.failures import HandrailError

_QUOTE_IT = 'put the whole value in quotes: "{{ x }}"'
_TAG = "tag:yaml.org,2002:"
_COMMENT = re.compile(r"[ \t]+#.*")


def read_text(path: Path, limit: int = limits.FILE_BYTES) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise HandrailError(f"{path}: cannot read it: {error.strerror}") from None
    if len(raw) > limit:
        raise HandrailError(f"{path}: larger than the limit of {limit // limits.MIB} MiB")
    try:
        return raw.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ContractError([Problem(str(path), line, "not UTF-8", "save it as UTF-8")]) from None


def read_yaml(path: Path, limit: int = limits.FILE_BYTES) -> tuple[Any, Source]:
    return parse_yaml(read_text(path, limit), str(path))


def parse_yaml(text: str, file: str) -> tuple[Any, Source]:
    """Dates and `no` stay text. A duplicate key is left in the source as a problem."""
    from ruamel.yaml.error import YAMLError

    reader = _Reader(Source(file), text)
    # The parser takes quadratic time over brackets, so it must not see these.
    if deep := re.search(rf"(?m)^[^\"'#\n]*?(?:[\[{{]\s*){{{limits.NESTING * 8}}}", text):
        reader.refuse_nesting(text.count("\n", 0, deep.start()) + 1)
    try:
        node = reader.compose()
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        reader.refuse_syntax(error)
    return (None if node is None else reader.value(node, (), 0)), reader.source


def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For the JSON parser, which would keep the last of two values and say nothing."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f'duplicate key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}"')
    return found


def depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [v for v in level if isinstance(v, dict | list)]:
        level = [item for v in level for item in (v.values() if isinstance(v, dict) else v)]
        depth += 1
    return depth


class _Reader:
    def __init__(self, source: Source, text: str) -> None:
        self.source = source
        self._text = text
        self._nodes = self._chars = 0

    def compose(self) -> Any:
        """Counts as it parses, so that a file past a limit is never held whole."""
        from ruamel.yaml import YAML

        yaml, depth = YAML(typ="safe", pure=True), 0
        yaml.composer.warn_double_anchors = False
        compose_node = yaml.composer.compose_node

        def counted(parent: Any, index: Any) -> Any:
            nonlocal depth
            self._count(yaml.parser.peek_event(), depth)
            depth += 1
            node = compose_node(parent, index)
            depth -= 1
            return node

        yaml.composer.compose_node = counted
        top = yaml.compose(self._text)
        self._nodes = self._chars = 0
        return top

    def _count(self, node: Any, depth: int) -> None:
        line, text = node.start_mark.line + 1, getattr(node, "value", None)
        self._nodes += 1
        self._chars += len(text) if isinstance(text, str) else 0
        if depth > limits.NESTING:
            self.refuse_nesting(line)
        if self._nodes > limits.YAML_NODES:
            most = f"{limits.YAML_NODES:,}"
            self._refuse(line, f"more keys and values than the limit of {most}, aliases expanded")
        if self._chars > len(self._text) + limits.ALIAS_CHARS:
            most = f"{limits.ALIAS_CHARS // limits.MIB} MiB"
            self._refuse(line, f"aliases add more text than the limit of {most}")

    def value(self, node: Any, where: Where, depth: int) -> Any:
        line = node.start_mark.line + 1
        self.source.lines.setdefault(where, line)
        self._count(node, depth)
        if not str(node.tag).startswith(_TAG):
            self._refuse(line, f"unknown tag {node.tag}", "quote a value that starts with !")
        if node.id == "scalar":
            return self._scalar(node, where, line)
        if node.id == "sequence":
            return [self.value(v, (*where, i), depth + 1) for i, v in enumerate(node.value)]
        pairs = self._pairs(node, depth)
        self.source.lines.update({(*where, k): line for k, (line, _) in pairs.items()})
        return {k: self.value(v, (*where, k), depth + 1) for k, (_, v) in pairs.items()}

    def _pairs(self, node: Any, depth: int) -> dict[str, tuple[int, Any]]:
        pairs: dict[str, tuple[int, Any]] = {}
        own: set[str] = set()
        for key, value in node.value:
            line = key.start_mark.line + 1
            self._count(key, depth)
            if key.id != "scalar":
                self._refuse(line, "an unquoted {{ is read as a mapping", _QUOTE_IT)
            if key.tag == _TAG + "merge":
                for merged in value.value if value.id == "sequence" else [value]:
                    self._count(merged, depth)
                    if merged.id != "mapping":
                        self._refuse(line, "<< takes a mapping, or a list of them")
                    for name, pair in self._pairs(merged, depth + 1).items():
                        pairs.setdefault(name, pair)
                continue
            name = self._unicode(key.value, line)
            if name in own:
                message = f'duplicate key "{name}"'
                hint = f"it is also on line {pairs[name][0]}"
                self.source.problems.append(Problem(self.source.file, line, message, hint))
            own.add(name)
            pairs[name] = (line, value)
        return pairs

    def _scalar(self, node: Any, where: Where, line: int) -> Any:
        kind, text = node.tag.removeprefix(_TAG), node.value
        if not node.style and (comment := _COMMENT.match(self._text, node.end_mark.index)):
            self.source.comments[where] = comment[0]
        if kind == "null":
            self.source.blanks += [] if text else [where]
            return None
        if kind == "bool" and text.lower() in ("true", "false"):
            self.source.spellings[where] = text
            return text.lower() == "true"
        # Only what JSON calls a number is one: 007 and 1_000 stay text.
        if kind in ("int", "float") and re.fullmatch(r"[-+]?(?!0\d)[\d.eE+-]{1,400}", text):
            try:
                number = int(text) if kind == "int" else float(text)
            except ValueError:
                return text
            if abs(number) < (2**63 if kind == "int" else math.inf):
                self.source.spellings[where] = text
                return number
        return self._unicode(text, line)

    def _unicode(self, text: str, line: int) -> str:
        try:  # JSON writes an emoji as two escapes
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            self._refuse(line, f"half of a surrogate pair in {json.dumps(text[:40])}")

    def refuse_nesting(self, line: int) -> NoReturn:
        self._refuse(line, f"nested deeper than the limit of {limits.NESTING}")

    def refuse_syntax(self, error: Exception) -> NoReturn:
        if mark := getattr(error, "problem_mark", None):
            line = mark.line + 1
        else:
            line = self._text.count("\n", 0, getattr(error, "position", 0)) + 1
        text = "".join(self._text.split("\n")[line - 1 : line])
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        hint = None
        if "{{" in text or "{%" in text:
            hint = _QUOTE_IT
        elif "\xa0" in "".join(self._text.split("\n")[max(line - 2, 0) : line]):
            hint = "replace the no-break space on this line or the one before"
        elif "\t" in text:
            hint = "indent with spaces, not tabs"
        elif "alias" in cause or "alias" in str(getattr(error, "context", "")):
            hint = "quote a value that starts with *"
        elif "mapping values" in cause:
            hint = 'quote a value that holds ": "'
        elif opened := getattr(error, "context_mark", None):
            hint = f"{getattr(error, 'context', '')} from line {opened.line + 1}"
        self._refuse(line, f"not valid YAML: {cause}", hint)

    def _refuse(self, line: int, message: str, hint: str | None = None) -> NoReturn:
        raise ContractError([Problem(self.source.file, line, message, hint)]) from None
