"""Finding and masking secrets: token shapes, known values and the contract's own patterns."""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from handrail.system.text import file_text

T = TypeVar("T")
MASK = "[REDACTED]"
_SHORTEST = 8  # a shorter value would match ordinary text

_START = r"(?:(?<![\w-])|(?<=^-))"  # of a word
_KEY = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PEM = (
    # A header that code merely quotes, with no key after it, is not a secret.
    rf"-----BEGIN {_KEY}(?=\s|\\+[nr]|\Z|\W{{0,20}}[A-Za-z0-9+/]{{32}})"
    rf"(?:(?:(?!-----BEGIN )[\s\S]){{0,20000}}?-----END {_KEY}"
    r"|(?:(?:\s|\\+[nr]){0,20}[A-Za-z0-9+/=]{16,}+)*+)"
    # The end of a key whose start was cut off.
    rf"|(?m:^)(?:[A-Za-z0-9+/=]{{1,80}}+\r?\n){{1,100}}+-----END {_KEY}"
)
_PLACEHOLDER = r"(?i:pass(?:word|wd)?|pwd|secret|token|x+|postgres|changeme)"
# Names that are reserved, so that no real login can be for one.
_EXAMPLE_HOST = (
    r"(?i:(?:[\w-]{1,63}\.){0,9}(?:example\.(?:com|net|org)|(?<=\.)(?:example|test|invalid)))"
    r"(?![\w@-]|\.[\w-])"
)
_URL_LOGIN = (
    rf"://(?P<user>[^\s:/@\"'\\]{{0,200}}):(?!(?:(?P=user)|{_PLACEHOLDER})@|[$%*]|\d+[?#])"
    r"(?P<secret>[^\s/@\"'\\{}<>]{3,500})@"
)
_MADE_UP = "made-up"  # masked in case it is used elsewhere too, but no reason to refuse work
# Kind, the text without which there is no need to look, and the shape. Each is linear: a repeat
# is bounded, or ends the match, or can start only once in a word.
_SHAPES = (
    ("private-key", ("PRIVATE KEY",), _PEM),
    ("aws-access-key", ("AKIA", "ASIA"), r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    (
        "aws-secret-key",
        ("ecret_access_key", "ECRET_ACCESS_KEY", "ecretAccessKey"),
        r"(?i:secret_?access_?key)[\s\"'\\:=]{1,10}(?P<secret>[A-Za-z0-9/+]{40})(?![\w/+])",
    ),
    ("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{30,}"),
    ("github-token", ("github_pat_",), r"github_pat_[A-Za-z0-9]{20}\w{20,}"),
    ("gitlab-token", ("glpat-",), r"glpat-[\w-]{20,}"),
    ("anthropic-key", ("sk-ant-",), rf"{_START}sk-ant-[\w-]{{20,}}"),
    (
        "openai-key",
        ("sk-",),
        rf"{_START}sk-(?:(?:proj|svcacct|admin|or)-[\w-]{{20,}}|[A-Za-z0-9]{{20,}})",
    ),
    ("slack-token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}"),
    ("slack-webhook", ("hooks.slack",), r"hooks\.slack\.com/services/(?P<secret>T[\w/]{30,})"),
    ("google-key", ("AIza",), r"AIza[\w-]{35}"),
    ("google-token", ("ya29.", "GOCSPX-"), r"(?:ya29\.|GOCSPX-)[\w-]{24,}"),
    ("stripe-key", ("k_live_", "k_test_"), rf"{_START}[sr]k_(?:live|test)_[A-Za-z0-9]{{20,}}"),
    ("npm-token", ("npm_",), r"npm_[A-Za-z0-9]{36,}"),
    ("pypi-token", ("pypi-Ag",), r"pypi-Ag[\w-]{40,}"),
    ("huggingface-token", ("hf_",), rf"{_START}hf_[A-Za-z0-9]{{34,}}"),
    ("sendgrid-key", ("SG.",), r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("jwt", (".eyJ",), r"eyJ[\w-]{8,500}+\.eyJ[\w-]{8,}+(?:\.[\w-]*)?"),
    ("url-password", ("://",), rf"{_URL_LOGIN}(?!{_EXAMPLE_HOST})[\w\[]"),
    (_MADE_UP, ("://",), _URL_LOGIN + _EXAMPLE_HOST),
)
_SECRET_NAME = (
    r"(?i)(?!.*(?:PUBLIC|IDEMPOTENCY|CACHE|^GPG)_KEY$|.*_(?:FILE|PATH|DIR|NAME|ID)$)"
    r"(?:.*(?:SECRET|PASSWORD|PASSWD|PASSPHRASE).*|.*(?:TOKEN|APIKEY|CREDENTIALS?)"
    r"|(?:.*_)?(?:KEY|PASS|PAT|AUTH)|.*_(?:TOKEN|API_KEY)_\w+)"
)
# Paths, and the defaults of test databases. A base64 secret may start with a slash too.
_HARMLESS = rf"(?:~|\.\.?)/.*|/[a-z0-9_./-]+|/.*\..*|/(?:Users|home|tmp)/.*|{_PLACEHOLDER}"
_JSON_SCALAR = r'"(?:[^"\\]++|\\.)*+"|[\w.+-]++'
# As .env, INI, TOML, YAML and JSON have it. A bare value with a space or a bracket is code.
_ASSIGNMENT = (
    r"""(?m)(?<![\w.-])([\w.-]{1,100}+)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"((?:[^"\\]|\\.){0,9999}+)"|'([^']{0,9999}+)'"""
    r"""|([^\s"'$<{(\[][^\s(\[]*+)(?:[ \t]+#.*)?[ \t]*$)"""
)
# What may hide a secret: JSON, URL and shell escapes, colours, CRLF and a patch's margin.
_ENCODED = r"""\\u[\da-fA-F]{4}|\\[nrt"'/\\]|%[2-7][\da-fA-F]|'"'"'|\x1b\[[\d;]*[mK]|\r\n|\n[+-]"""
_UTF_16 = r"\0+|\\xff\\xfe|\\xfe\\xff"  # its NULs, and its mark as `readable` spells that
_ENCODED += f"|{_UTF_16}"
_ENCODING_SIGNS = "\\%'\x1b\n\0"  # each form above holds one of these
_TEXT_FIELD = r'"text": ?"((?:[^"\\]++|\\.)*+)"'

_Span = tuple[int, int]


class Redactor:
    def __init__(
        self,
        values: Iterable[str] = (),
        patterns: Iterable[str] = (),
        is_committed: Callable[[str], bool] | None = None,
    ) -> None:
        """A value that the project has committed, as its own name, is masked but never found."""
        self._is_committed = is_committed
        secrets = {value.strip() for value in values}
        secrets = {s for s in secrets if len(s) >= _SHORTEST and not re.fullmatch(_HARMLESS, s)}
        for _ in range(2):  # an event stream holds JSON inside JSON
            secrets |= {json.dumps(s, ensure_ascii=a)[1:-1] for s in secrets for a in (True, False)}
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._shapes = [(sign, kind, shape) for kind, signs, shape in _SHAPES for sign in signs]
        self._shapes += [(secret, "variable", re.escape(secret)) for secret in sorted(secrets)]

    @classmethod
    def from_environment(
        cls,
        patterns: Iterable[str] = (),
        extra: Mapping[str, str] = {},
        contract: Any = None,
        files: Iterable[Path] = (),
        is_committed: Callable[[str], bool] | None = None,
    ) -> "Redactor":
        """Knows each value with a secret name: here, in `extra`, the contract and these files."""
        variables = [*os.environ.items(), *extra.items(), *_written_variables(contract)]
        variables += [each for file in files for each in _assigned_in(file)]
        values = [value for name, value in variables if re.fullmatch(_SECRET_NAME, name)]
        return cls(values, patterns, is_committed)

    def find(self, text: str) -> str | None:
        """The kind of the first secret in the text; never its value."""
        for (start, end), kind in sorted(self._hits(text), key=lambda hit: hit[0][0]):
            is_known = (
                kind == "variable" and self._is_committed and self._is_committed(text[start:end])
            )
            if kind != _MADE_UP and not is_known:
                return kind
        return None

    def redact(self, text: str) -> str:
        """Mask every secret. Text that was valid JSON stays so."""
        while hits := self._hits(text):  # a mask can open a word boundary for another match
            spans = _merged(span for span, _ in hits)
            masked = _mask_json(text, spans) if _is_json(text) else text
            text = masked if masked != text else _mask(text, spans)
        return text

    def redact_data(self, value: T, levels: int = 200) -> T:
        """Redact every string, keys included, in JSON-like data."""
        data: Any = value
        if isinstance(data, str):
            data = self.redact(data)
        elif not levels:  # far past the limit on typed data, so only a tool's input gets here
            data = "[nested too deeply]"
        elif isinstance(data, dict):
            data = {self.redact_data(k): self.redact_data(v, levels - 1) for k, v in data.items()}
        elif isinstance(data, list | tuple):
            items = [self.redact_data(item, levels - 1) for item in data]
            data = items if isinstance(data, list) else tuple(items)
        return cast(T, data)

    def _hits(self, text: str, layers: int = 3) -> list[tuple[_Span, str]]:
        """In the text as it stands, and under each layer of encoding (JSON in JSON in a patch)."""
        hits = self._plain_hits(text)
        may_hide = layers and any(map(text.__contains__, _ENCODING_SIGNS))  # far quicker to tell
        plain = re.sub(_ENCODED, _decoded, text) if may_hide else text
        if plain != text and (hidden := self._hits(plain, layers - 1)):
            ends, shifts = [0], [0]  # from each end on, `plain` is that much shorter
            for match in re.finditer(_ENCODED, text):
                shifts.append(shifts[-1] + len(match[0]) - len(_decoded(match)))
                ends.append(match.end() - shifts[-1])
            source = {n: n + shifts[bisect_right(ends, n) - 1] for span, _ in hidden for n in span}
            hits += [((source[start], source[end]), kind) for (start, end), kind in hidden]
        return hits

    def _plain_hits(self, text: str) -> list[tuple[_Span, str]]:
        if len(text) < _SHORTEST and not self._patterns:
            return []
        searches = [(re.compile(s, re.ASCII), k) for sign, k, s in self._shapes if sign in text]
        searches += [(pattern, "pattern") for pattern in self._patterns]
        hits, offset = [], 0
        for piece in text.split(MASK) if searches else ():  # a mask is never itself a secret
            for pattern, kind in searches:
                for match in pattern.finditer(piece):
                    part = "secret" if kind != "pattern" and "secret" in pattern.groupindex else 0
                    start, end = match.span(part)
                    if start < end:
                        hits.append(((offset + start, offset + end), kind))
            offset += len(piece) + len(MASK)
        return hits


def rejoined(events: str) -> str:
    """ACP's JSON Lines with each series of text chunks as one, so no secret stays in pieces.

    Only a new tool call ends a series: other updates may come in the middle of a word.
    """
    lines: list[list[str]] = []
    series: dict[str, list[str]] = {}  # by kind: the parts of the line that takes its text
    for line in events.split("\n"):
        kind = re.search(r'"sessionUpdate": ?"(\w+_chunk|tool_call)"', line)
        if kind and kind[1] == "tool_call":
            series.clear()
        elif kind and (text := re.search(_TEXT_FIELD, line)):
            if kind[1] not in series:
                series[kind[1]] = [line[: text.start(1)], line[text.end(1) :]]
                lines.append(series[kind[1]])
            series[kind[1]].insert(-1, text[1])
            continue
        lines.append([line])
    return "\n".join(map("".join, lines))


def _written_variables(node: Any) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict) and isinstance(env := node.get("env"), dict):
        yield from ((k, v) for k, v in env.items() if isinstance(v, str) and "{{" not in v)
    for part in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _written_variables(part)


def _assigned_in(file: Path) -> Iterator[tuple[str, str]]:
    with suppress(OSError):  # another machine's, or removed since
        text = re.sub(_UTF_16, "", file_text(file.read_bytes())).replace("\r", "")
        for name, *values in re.findall(_ASSIGNMENT, text):
            yield re.sub("[.-]", "_", name), "".join(values)


def _decoded(match: re.Match[str]) -> str:
    code = match[0]
    if code.startswith(("\x1b", "\0", "\\x")):
        return ""
    if code[0] == "%" or code.startswith("\\u"):
        return chr(int(code.lstrip("%\\u"), 16))
    if code[0] in "\\'":
        return {"n": "\n", "r": "\r", "t": "\t"}.get(code[-1], code[-1])
    return "\n"


def _merged(spans: Iterable[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _mask(text: str, spans: Iterable[_Span]) -> str:
    parts, done = [], 0
    for start, end in spans:
        parts.append(text[done:start])
        done = end
    return MASK.join([*parts, text[done:]])


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list | str)
    except (ValueError, RecursionError):
        return False


def _mask_json(text: str, spans: list[_Span]) -> str:
    """Mask only inside strings and over whole escapes. A number that is hit becomes a string."""
    hit = bytearray(len(text))
    for start, end in spans:
        hit[start:end] = b"\1" * (end - start)

    def hit_parts(start: int, end: int) -> Iterator[_Span]:
        escapes = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.")
        for escape in escapes.finditer(text, start, end):
            if hit.find(1, *escape.span()) >= 0:
                hit[escape.start() : escape.end()] = b"\1" * len(escape[0])
        for run in re.finditer(b"\1+", hit[start:end]):
            yield run.start() + 1, run.end() + 1

    def scalar(match: re.Match[str]) -> str:
        if hit.find(1, *match.span()) < 0:
            return match[0]
        if match[0].startswith('"'):
            return _mask(match[0], hit_parts(match.start() + 1, match.end() - 1))
        return f'"{MASK}"'

    return re.sub(_JSON_SCALAR, scalar, text)
