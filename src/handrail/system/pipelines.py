"""Keeping a command's failure when its output is piped on, as in `pytest | tee log`.

A pipeline's exit code is its last command's. `set -o pipefail` is no cure: dash lacks it, and it
would change what `cmd | grep -q x` means. So only a pipeline that ends in filters is rewritten,
in POSIX shell and on the same lines.
"""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handrail.system.text import decode, encode

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# These pass output on, and succeed whatever it says.
FILTERS = ("tee", "cat", "head", "tail", "sed", "tr", "cut", "sort", "uniq", "column", "nl", "ts")

_SHELLS = ("sh", "dash", "bash")
# Both exit codes go through descriptor 7 to the last subshell, and the output through 8.
# 141 is SIGPIPE, which only says that `head` had read enough.
_BEFORE_COMMAND = "{ { ( trap 'echo $? >&7' EXIT; ( "
_AFTER_COMMAND = " ) 7>&- 8>&- )"
_BEFORE_FILTERS = "{ "
_AFTER_FILTERS = (
    "; } >&8 7>&- 8>&-; echo $? >&7; } 7>&1 | ( read -r first; read -r last; "
    'case $first in 0|141) exit "${last:-1}";; *) exit "${first:-1}";; esac ); } 8>&1'
)
# The grammar nests these in another order than the shell does, so they are read as a flat list.
_FLAT = ("pipeline", "list", "redirected_statement", "negated_command", "heredoc_redirect")
_IN_A_COMMAND = ("file_redirect", "herestring_redirect", "<<", "<<-", "heredoc_start")
_NO_COMMAND = ("heredoc_body", "heredoc_end", "comment")


@dataclass
class _Stage:
    program: str
    start: int
    end: int


def with_failures_kept(argv: list[str], after: Collection[str]) -> list[str]:
    """In `sh -c SCRIPT`, a pipeline that ends in programs of `after` fails if its command does."""
    is_script = len(argv) > 2 and os.path.basename(argv[0]) in _SHELLS
    if not (is_script and re.fullmatch(r"-\w*c", argv[1]) and "|" in argv[2]):
        return argv
    if not any(name in argv[2] for name in after):  # which spares loading the parser
        return argv
    from handrail.system.syntax import Edit, Source

    source, edits = Source(encode(argv[2]), "bash"), []
    if source.find("ERROR"):
        return argv
    for stages in _pipelines(source.root):
        command = list(stages)
        while len(command) > 1 and command[-1].program in after:
            command.pop()
        if filters := stages[len(command) :]:
            places = (command[0].start, command[-1].end, filters[0].start, filters[-1].end)
            texts = (_BEFORE_COMMAND, _AFTER_COMMAND, _BEFORE_FILTERS, _AFTER_FILTERS)
            edits += [Edit(at, at, text) for at, text in zip(places, texts, strict=True)]
    return [*argv[:2], decode(source.edited(edits)), *argv[3:]]


def _pipelines(node: "SgNode") -> Iterator[list[_Stage]]:
    """All but those in `$(...)`, whose output is what counts."""
    if node.kind() == "command_substitution":
        return
    if node.kind() not in _FLAT:
        for child in node.children():
            yield from _pipelines(child)
        return
    found: list[list[_Stage]] = []
    is_piped = False
    for part in _flattened(node):
        kind, place = part.kind(), part.range()
        if kind in _IN_A_COMMAND and found:
            found[-1][-1].end = place.end.index
        elif not part.is_named():
            is_piped = kind in ("|", "|&")
        elif kind not in _NO_COMMAND:
            name = part.field("name") if kind == "command" else None
            program = os.path.basename(name.text()) if name else ""
            if not is_piped:
                found.append([])
            found[-1].append(_Stage(program, place.start.index, place.end.index))
            is_piped = False
            yield from _pipelines(part)
    yield from found


def _flattened(node: "SgNode") -> Iterator["SgNode"]:
    if node.kind() in _FLAT:
        for child in node.children():
            yield from _flattened(child)
    else:
        yield node
