"""What a shell script would run, and whether a role's `commands` allow it.

Only a small grammar is understood, on which sh and bash agree: simple commands joined by
operators, with quotes, plain variables and redirections that write no file. The rest is refused.
ast-grep cannot stand in for it: with no sign of an error, it reads some commands as comments,
arguments or quoted text that a shell would run.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_VARIABLE = r"\$(?:\w+|\?|\{\w+\})"
_PIECE = re.compile(
    rf"""
      '(?P<single>[^'\0]*)'
    | "(?P<double>(?:[^"\\$`\0]|\\[^\0]|{_VARIABLE}|\$(?![({{\[]|\\\n))*+)"
    | \\(?P<escaped>[^\0])
    | (?P<variable>{_VARIABLE})
    | (?P<plain>[^ \t\n;&|()<>'"\\$`\0]+|\$(?=[ \t\n]|\Z))
    """,
    re.VERBOSE | re.ASCII,
)
_IGNORED = re.compile(
    r"""
      [ \t]+ | \\\n | \#[^\n\0]*
    | [012]?(?:>&[12]|(?:>>?|<)[ \t]*/dev/null)(?=[ \t\n;&|]|\Z)
    | &>[ \t]*/dev/null(?=[ \t]*(?:[\n;|]|&&|\Z))  # sh would run any further word as a command
    """,
    re.VERBOSE,
)
_OPERATOR = re.compile(r"&&|\|\||[;&|\n]")


class Word(NamedTuple):
    text: str  # without its quotes
    expands: bool  # it has a variable, a glob or braces
    may_be_option: bool  # once expanded, it could start with a dash


class _SimpleCommand(NamedTuple):
    source: str
    words: list[Word] | None  # None when it is outside the grammar


def disallowed_command(script: str, allowed: Sequence[str]) -> str | None:
    """The first part of the script that no entry covers. An entry is a prefix in whole words."""
    if script in allowed:
        return None
    for command in simple_commands(script):
        if not is_covered(command.words or [], allowed):
            return command.source
    return None


def is_covered(words: list[Word], allowed: Sequence[str]) -> bool:
    texts = [word.text for word in words]
    prefixes = [["cd"], *filter(None, map(_prefix, allowed))]
    return any(texts[: len(prefix)] == prefix for prefix in prefixes)


def _prefix(entry: str) -> list[str]:
    commands = list(simple_commands(entry))
    return [word.text for word in commands[0].words or ()] if len(commands) == 1 else []


def simple_commands(script: str) -> Iterator[_SimpleCommand]:
    words: list[Word] = []
    start = at = 0
    while at < len(script):
        if ignored := _IGNORED.match(script, at):
            at = ignored.end()
        elif operator := _OPERATOR.match(script, at):
            if words:
                yield _SimpleCommand(script[start:at].strip(" \t"), words)
            words = []
            start = at = operator.end()
        else:
            pieces = []
            while piece := _PIECE.match(script, at):
                pieces.append(piece)
                at = piece.end()
            if not pieces or script[at : at + 1] not in " \t\n;&|":
                yield _SimpleCommand(script[start:].strip(" \t\n"), None)
                return
            words.append(_word(pieces))
    if words:
        yield _SimpleCommand(script[start:].strip(" \t"), words)


def _word(pieces: list[re.Match[str]]) -> Word:
    texts = []
    has_variable = has_pattern = False
    for piece in pieces:
        kind = str(piece.lastgroup)
        text = piece[kind]
        if kind == "double":
            has_variable |= bool(re.search(r"\$[\w{?@*#!$-]", re.sub(r"(?s)\\.", " ", text)))
            text = re.sub(r'\\(?:([$`"\\])|\n)', r"\1", text)
        elif kind == "escaped":
            text = text.strip("\n")
        has_variable |= kind == "variable"
        has_pattern |= kind == "plain" and any(sign in text for sign in "*?[{")
        texts.append(text)
    text = "".join(texts)
    may_be_option = has_variable or (has_pattern and text[0] in "-*?[{")
    return Word(text, has_variable or has_pattern, may_be_option)
