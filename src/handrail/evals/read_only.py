"""The commands that are known to do no harm: they read, or write only temporary files."""

import re
from collections.abc import Sequence

from handrail.evals.shell import Word, disallowed_command, is_covered
from handrail.evals.shell_forms import TEMPORARY_PATH, commands_of

# No argument makes one of these write a file or start a program.
_READERS = re.compile(
    "basename|cat|cd|cmp|comm|cut|diff|dirname|du|echo|egrep|false|fgrep|grep|head|jq|ls|md5sum"
    "|nl|od|paste|pwd|readlink|realpath|rev|sha256sum|stat|tac|tail|tr|true|uname|wc|which"
    "|column|expand|fold|id|seq|sha1sum|sleep|strings|type|whoami"
)
# These read unless given one of the short or the long options.
_UNSAFE_OPTIONS = {
    "file": ("CzZ", ("--compile", "--uncompress-noreport")),
    "printf": ("v", ()),
    "rg": ("z", ("--pre", "--hostname-bin", "--search-zip")),
    "sort": ("oT", ("--output", "--compress-program", "--temporary-directory")),
    "test": ("vR", ()),  # bash evaluates the subscript of a variable's name
    "[": ("vR", ()),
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


def is_read_only(script: str) -> bool:
    """Whether the script is known to write nothing and to start only programs that read."""
    return all(words is not None and _only_reads(words) for _, words in commands_of(script))


def harmful_command(
    script: str, allowed: Sequence[str] = (), writable: str = TEMPORARY_PATH
) -> str | None:
    """The first part of the script that is neither allowed nor known to be harmless."""
    if not disallowed_command(script, allowed):
        return None
    for source, words in commands_of(script, writable):
        if words is None:
            return source
        if not (is_covered(words, allowed) or _only_reads(words) or _makes_only(words, writable)):
            return source
    return None


def _makes_only(words: list[Word], writable: str) -> bool:
    program, *arguments = (word.text for word in words)
    fits = (re.fullmatch(f"-[ap]|{writable}", argument) for argument in arguments)
    return program in ("mkdir", "tee", "touch") and all(fits)


def _only_reads(words: list[Word]) -> bool:
    program, *arguments = (word.text for word in words)
    program = re.sub(r"^(/usr)?/bin/", "", program)
    if _READERS.fullmatch(program):
        return True
    if any(word.may_be_option for word in words[program == "[" :]):  # `[` is no glob
        return False
    if program in _UNSAFE_OPTIONS:
        return not _has_option(arguments, *_UNSAFE_OPTIONS[program])
    match program:
        case "command":
            return arguments[:1] == ["-v"]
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


def _git_only_reads(words: list[Word]) -> bool:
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


def _inline_script(words: list[Word], safe_option: str) -> str | None:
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
