"""What Codex's events leave out, read from its log on stderr.

A command that its sandbox refuses at once has run, perhaps in part, but gives no event
(https://github.com/openai/codex/issues/47433). Nor does a rejected patch. And only the log names
the model, and counts each turn's tokens.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import convert

from handrail.records.facts import Usage

LOG_FILTER = (
    "error,codex_otel.log_only[{arguments}]=info,codex_otel.log_only[{input_token_count}]=info"
)
_ENTRY = (
    r"(?ms)^\S+ +INFO codex_otel\.log_only: (.*?) event\.timestamp=\S+ (conversation\.[^\n]*)\n"
)
_FAILED_COMMAND = (
    r"(?s)[^\n]*? tool_name=exec_command [^\n]*? arguments=(\{.*?\})\s* output=Chunk ID: \w*\n"
    r"Wall time: [^\n]*\nProcess exited with code [^0]\d*\n[^\n]*\nOutput:\n(.*) mcp_server=\S* "
)
_REJECTED_ENTRY = (
    r"(?s)[^\n]*? tool_name=(?:apply_patch|exec_command) [^\n]*? arguments=(.*)"
    r" output=patch rejected: writing "
)
_REJECTED_ERROR = r"(?m)^\S+ +ERROR codex_core::tools::router: error=(patch rejected: writing .*)"
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
_TURN = r'event\.name="codex\.sse_event".* input_token_count=(\d+) output_token_count=(\d+)'


@dataclass
class CodexLog:
    rest: str  # the entries name the user's account, so only this is kept
    model: str | None = None
    turns: list[Usage] = field(default_factory=list)
    failed_commands: list[tuple[str, str]] = field(default_factory=list)  # script, and output
    rejected_patches: list[tuple[list[str], str]] = field(default_factory=list)  # paths, and why


def read_log(text: str) -> CodexLog:
    log, patched = CodexLog(re.sub(_ENTRY, "", text)), []
    for entry, context in re.findall(_ENTRY, text):
        if turn := re.match(_TURN, entry):
            cached = re.search(r" cached_token_count=(\d+)", entry)
            log.turns.append(Usage(int(turn[1]), int(turn[2]), int(cached[1]) if cached else 0))
            log.model = named[1] if (named := re.search(r" model=(\S+)", context)) else log.model
        elif failed := re.match(_FAILED_COMMAND, entry):
            log.failed_commands += [(script, failed[2]) for script in _script(failed[1])]
        elif rejected := re.match(_REJECTED_ENTRY, entry):
            patched.append(re.findall(_PATCHED_FILE, "".join(_script(rejected[1])) or rejected[1]))
    reasons = re.findall(_REJECTED_ERROR, log.rest)
    if len(patched) != len(reasons):  # the log was cut, so which paths were meant is unknown
        patched = [[] for _ in reasons]
    log.rejected_patches = list(zip(patched, reasons, strict=True))
    return log


def _script(arguments: str) -> list[str]:
    with suppress(ValueError, KeyError, TypeError):
        return [convert(json.loads(arguments)["cmd"], str)]
    return []
