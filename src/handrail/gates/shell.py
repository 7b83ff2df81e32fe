"""What a shell script would run, for a role's `commands` and for read-only roles.

Only a small grammar is understood, on which sh and bash agree: simple commands joined by
operators, with quotes, plain variables and redirections that write no file. The rest is refused.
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


class _Word(NamedTuple):
    text: str  # without its quotes
    expands: bool  # it has a variable, a glob or braces
    may_be_option: bool  # once expanded, it could start with a dash


class _Command(NamedTuple):
    source: str
    words: list[_Word] | None  # None when it is outside the grammar


def disallowed_command(script: str, allowed: Sequence[str]) -> str | None:
    """The first part of the script that no entry covers. An entry is a prefix in whole words."""
    if script in allowed:
        return None
    prefixes = [["cd"], *filter(None, map(_prefix, allowed))]
    for command in _commands(script):
        texts = [word.text for word in command.words or ()]
        if not any(texts[: len(prefix)] == prefix for prefix in prefixes):
            return command.source
    return None


def is_read_only(script: str) -> bool:
    """Whether the script is known to write nothing and to start only programs that read."""
    return all(words is not None and _only_reads(words) for _, words in _commands(script))


def _prefix(entry: str) -> list[str]:
    commands = list(_commands(entry))
    return [word.text for word in commands[0].words or ()] if len(commands) == 1 else []


def _commands(script: str) -> Iterator[_Command]:
    words: list[_Word] = []
    start = at = 0
    while at < len(script):
        if ignored := _IGNORED.match(script, at):
            at = ignored.end()
        elif operator := _OPERATOR.match(script, at):
            if words:
                yield _Command(script[start:at].strip(" \t"), words)
            words = []
            start = at = operator.end()
        else:
            pieces = []
            while piece := _PIECE.match(script, at):
                pieces.append(piece)
                at = piece.end()
            if not pieces or script[at : at + 1] not in " \t\n;&|":
                yield _Command(script[start:].strip(" \t\n"), None)
                return
            words.append(_word(pieces))
    if words:
        yield _Command(script[start:].strip(" \t"), words)


def _word(pieces: list[re.Match[str]]) -> _Word:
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
    return _Word(text, has_variable or has_pattern, may_be_option)


# No argument makes one of these write a file or start a program.
_READERS = re.compile(
    "basename|cat|cd|cmp|comm|cut|diff|dirname|du|echo|egrep|false|fgrep|grep|head|jq|ls|md5sum"
    "|nl|od|paste|pwd|readlink|realpath|rev|sha256sum|stat|tac|tail|tr|true|uname|wc|which"
)
# These read unless given one of the short or the long options.
_UNSAFE_OPTIONS = {
    "file": ("CzZ", ("--compile", "--uncompress-noreport")),
    "printf": ("v", ()),
    "rg": ("z", ("--pre", "--hostname-bin", "--search-zip")),
    "sort": ("oT", ("--output", "--compress-program", "--temporary-directory")),
    "test": ("vR", ()),  # bash evaluates the subscript of a variable's name
    "tree": ("oR", ()),
}
_GIT_READS = re.compile(
    "blame|cat-file|diff|grep|log|ls-files|ls-tree|merge-base|rev-list|rev-parse|shortlog|show"
    "|status"
)
_GIT_UNSAFE = ("--output", "--ext-diff", "--open-files-in-pager", "--help", "--show-signature")
_FIND_ACTIONS = ("-exec", "-ok", "-delete", "-fprint", "-fls")
# A bracket may hide a delimiter from us but not from sed, so only plain ones are understood.
_SED_TEXT = r"(?:[^/\\\[\n]|\\[^\n]|\[[\w ^-]+\])*+"
_SED_ADDRESS = rf"(?:\+?\d+|\$|/{_SED_TEXT}/)"
_SED_SCRIPT = re.compile(
    rf"(?: *(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})? *)?"
    rf"(?:[pqd=]|s/{_SED_TEXT}/{_SED_TEXT}/[gp]*) *(?:;|\Z))++"
)


def _only_reads(words: list[_Word]) -> bool:
    program, *arguments = (word.text for word in words)
    program = re.sub(r"^(/usr)?/bin/", "", program)
    if _READERS.fullmatch(program):
        return True
    if any(word.may_be_option for word in words):
        return False
    if program in _UNSAFE_OPTIONS:
        return not _has_option(arguments, *_UNSAFE_OPTIONS[program])
    match program:
        case "find":
            return not any(argument.startswith(_FIND_ACTIONS) for argument in arguments)
        case "git":
            return _git_only_reads(words[1:])
        case "sed":
            script = _inline_script(words[1:], "-[nEr]+|-n?e")
            return script is not None and bool(_SED_SCRIPT.fullmatch(script))
        case "awk":
            script = _inline_script(words[1:], "-F.+")
            return script is not None and _awk_only_reads(script)
        case "uniq":  # its second operand is a file to write
            return all(re.fullmatch("-[cdiu]+", argument) for argument in arguments)
        case "xargs":
            rest = [argument for argument in arguments if not re.fullmatch(r"-[0r]+", argument)]
            return bool(rest and _READERS.fullmatch(rest[0]))
    return False


def _has_option(arguments: list[str], short: str, long: tuple[str, ...]) -> bool:
    """Short options may be bundled, and long ones abbreviated."""
    for argument in arguments:
        if argument.startswith("--"):
            name = argument.partition("=")[0]
            if name != "--" and any(option.startswith(name) for option in long):
                return True
        elif argument.startswith("-") and any(letter in argument for letter in short):
            return True
    return False


def _git_only_reads(words: list[_Word]) -> bool:
    rest = iter(words)
    for word in rest:
        if word.text == "-C":
            if next(rest, word).expands:
                return False
        elif word.text != "--no-pager":
            arguments = [argument.text for argument in rest]
            if word.text == "branch":
                return set(arguments) <= {"--show-current", "--list", "-a", "-r", "-v", "-vv"}
            unsafe = _has_option(arguments, "O" if word.text == "grep" else "", _GIT_UNSAFE)
            return bool(_GIT_READS.fullmatch(word.text)) and not unsafe
    return False


def _inline_script(words: list[_Word], safe_option: str) -> str | None:
    """The program of `sed` or `awk`, if only safe options precede it and only files follow it."""
    for at, word in enumerate(words):
        if word.expands:
            break
        if not re.fullmatch(safe_option, word.text):
            has_options = any(later.text.startswith("-") for later in words[at:])
            return None if has_options else word.text
    return None


def _awk_only_reads(script: str) -> bool:
    after_print = script.partition("print")[2]  # `>` compares, until there is output to send
    starts_program = re.search(r"system|getline|extension|@|\\\n", script)
    return not starts_program and ">" not in after_print and "|" not in after_print
