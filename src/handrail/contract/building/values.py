"""Compiling a contract's small values: durations, expressions, templates, globs and commands."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from handrail.contract.document import CommandDoc, listed
from handrail.contract.model import CommandTemplate
from handrail.contract.problems import Source, Where
from handrail.contract.templates.expressions import Expression, Globs, Template, Texts
from handrail.records.globs import is_valid

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d) ?"
_DATE = r"(?<![\w.])\d{4}-\d\d-\d\d(?!\d)"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def seconds(written: str | float) -> float:
    """`90s`, `1h30m`, or a number of seconds. ValueError otherwise."""
    text = str(written).strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f'"{written}" is not a duration such as 90s, 10m or 2h')
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, separators=(",", ":")).encode()).hexdigest()


class Values:
    """Reports what does not compile and gives a harmless stand-in, so that checking goes on."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.compiled: list[Expression | Template] = []

    def duration(self, written: str | float | None, where: Where) -> float | None:
        try:
            return None if written is None else seconds(written)
        except ValueError as error:
            self.source.error(where, str(error))
            return None

    def timeout(self, written: str | float | None, where: Where) -> float | None:
        timeout = self.duration(written, (*where, "timeout"))
        if timeout == 0:
            self.source.error((*where, "timeout"), "a timeout must be more than 0")
        return timeout

    def regex(self, written: str, where: Where) -> re.Pattern[str]:
        try:
            return re.compile(written, re.MULTILINE)
        except (re.error, RecursionError, OverflowError) as error:
            self.source.error(where, f"not a valid regular expression: {error}")
            return re.compile("")

    def expression(self, written: str, where: Where) -> Expression:
        if re.fullmatch(_DATE + r"([T ][\d:.+Z-]+)?", written):
            written = f"'{written}'"
        elif date := re.search(_DATE, re.sub(_QUOTED, "", written)):
            self.source.error(where, f"{date[0]} would be a subtraction", f"write '{date[0]}'")
        try:
            expression = Expression(written, where)
        except ValueError as error:
            self.source.error(where, f"not a valid expression: {error}")
            return Expression("true", where)
        self.compiled.append(expression)
        return expression

    def optional_expression(self, written: str | None, where: Where) -> Expression | None:
        return None if written is None else self.expression(written, where)

    def expressions(self, data: Any, where: Where) -> Any:
        """Text is an expression; any other plain value stands for itself."""
        if isinstance(data, dict):
            return {key: self.expressions(item, (*where, key)) for key, item in data.items()}
        if isinstance(data, list):
            return [self.expressions(item, (*where, i)) for i, item in enumerate(data)]
        if isinstance(data, float) and re.fullmatch(
            r"[1-9]\d*\.\d+0", spelt := self.source.spellings.get(where, "")
        ):
            hint = f"for text, write \"'{spelt}'\""
            self.source.warn(where, f"{spelt} is the number {data}", hint)
        return self.expression(data, where) if isinstance(data, str) else data

    def template(self, written: str, where: Where, *, glob: bool = False) -> Template:
        try:
            template = Template(written, where, glob=glob)
        except ValueError as error:
            self.source.error(where, f"not a valid template: {error}")
            return Template("", where)
        if template.tree is not None:
            self.compiled.append(template)
        return template

    def globs(self, written: str | list[str], where: Where) -> Globs:
        entries: list[Template | Expression] = []
        for index, glob in enumerate(listed(written)):
            if whole := Globs.whole_expression(glob):
                entries.append(self.expression(whole, (*where, index)))
            else:
                entries.append(self.template(glob, (*where, index), glob=True))
            if not is_valid(re.sub(r"\{\{.*?\}\}|\{%.*?%\}", "x", glob)):
                self.source.error((*where, index), f'"{glob}" is not a glob', 'all is "**"')
        return Globs(entries)

    def texts(self, written: str | list[str] | None, where: Where) -> Texts:
        return Texts(
            self.expression(whole, (*where, index))
            if (whole := Globs.whole_expression(text))
            else self.template(text, (*where, index))
            for index, text in enumerate(listed(written))
        )

    def command(self, written: Any, where: Where, key: str = "run") -> CommandTemplate:
        """From a shell string, an argv, or any part of a contract that has `run` and `env`."""
        doc = CommandDoc(run=written) if isinstance(written, str | list) else written
        run = getattr(doc, key)
        if not run or not run[0] or not "".join(run).strip():
            self.source.error((*where, key), f'"{key}" must give a command')
            run = ""
        if not isinstance(run, str):
            run = tuple(self.template(part, (*where, key, i)) for i, part in enumerate(run))
        elif re.search(r"\{\{\s*(inputs|state|steps|item|output|workflow_dir|run)\b", run):
            hint = 'pass the value in `env:` and write "$NAME", or make the command a list'
            self.source.warn((*where, key), "a shell string is never templated", hint)
        timeout = self.timeout(getattr(doc, "timeout", None), where)
        sandbox = bool(getattr(doc, "sandbox", False))
        return CommandTemplate(run, self.env(doc.env, where), tuple(doc.pass_env), sandbox, timeout)

    def env(self, written: dict[str, str], where: Where) -> dict[str, Template]:
        for name in written:
            if not name or "=" in name or "\0" in name:
                self.source.error((*where, "env", name), f'"{name}" cannot name a variable')
        return {k: self.template(v, (*where, "env", k)) for k, v in written.items()}


def several(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """One text counts as a list of one."""
    return (given,) if given and isinstance(given, str) else tuple(given or ())
