"""The shell forms that models write every day, reduced to the simple commands that they run.

Loops, conditions, `$(...)`, here-documents and redirections lie outside the grammar of `shell`.
Only their plainest uses are reduced. Any other is left as it is, and the grammar refuses it.
"""

import re
from collections.abc import Iterator

from handrail.evals.shell import Word, simple_commands

# The call's own scratch folder, or the machine's. No part of the path starts with two dots.
_NAME = r"(?:/(?!\.\.)[\w.+-]+)+/?"
SCRATCH_PATH = rf"(?:\$TMPDIR|\$\{{TMPDIR\}}){_NAME}"
TEMPORARY_PATH = rf"(?:{SCRATCH_PATH}|/tmp{_NAME})"
_WORD_END = r"(?=[ \t\n;&|]|\Z)"
# Its quotes hold no operator, so it cannot hide a command however the text around it is quoted.
_SUBSTITUTION = r"""\$\((?P<inner>(?:[^()'"`\\\n\#<>]|2>/dev/null|'[\w*./ -]*')++)\)"""
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!")
_CLOSERS = ("done", "fi")
# Setting a name in capitals, or one of zsh's twins of PATH, could change what a command runs.
_PLAIN_NAME = re.compile(r"(?!\w*path\b)[a-z][a-z0-9_]*")


def _forms(writable: str) -> re.Pattern[str]:
    target = rf"""(?:{writable}|"{writable}"|'{writable}')"""
    return re.compile(
        rf"""
          '[^']*' | \\.\#? | (?<![^ \t\n;&|])\#[^\n]*
        | (?P<quoted>"(?:[^"\\]|\\.)*+")
        | {_SUBSTITUTION}
        | (?P<write>(?<![^ \t])[12]?>>?[ \t]*{target}{_WORD_END})
        | (?P<read>(?<![^ \t])<[ \t]*(?!/dev/)[\w.][\w./+-]*{_WORD_END})
        | (?<![^ \t])<<[ \t]*(?P<quote>['"])(?P<end>\w+)(?P=quote)
          (?P<rest>(?:[ \t][\w \t$/.>&|-]*)?)\n(?:[^\n]*\n)*?(?P=end)(?=\n|\Z)
        """,
        re.VERBOSE | re.DOTALL | re.ASCII,
    )


def commands_of(script: str, writable: str = "(?!)") -> Iterator[tuple[str, list[Word] | None]]:
    """Each command's text, and its words if they are understood.

    Output may be redirected to the paths that the expression `writable` matches.
    """
    file_names: set[str] = set()  # loop variables that cannot hold an option
    for source, words in simple_commands(_reduced(script, writable)):
        if words is None:
            yield source, None
            continue
        while words and words[0].text in _KEYWORDS:
            words = words[1:]
        match [word.text for word in words]:
            case []:
                pass
            case [closer] if closer in _CLOSERS:
                pass
            case ["for", name, "in", *_] if _PLAIN_NAME.fullmatch(name):
                file_names.add(name)
                if any(w.may_be_option or re.search(r"^-|\s", w.text) for w in words[3:]):
                    file_names.remove(name)
            case ["read", "-r", name] | ["read", name] if _PLAIN_NAME.fullmatch(name):
                file_names.discard(name)
            case _:
                yield source, [_settled(word, file_names) for word in words]


def _settled(word: Word, file_names: set[str]) -> Word:
    variable = re.fullmatch(r"\$\{?(\w+)\}?[\w./-]*", word.text)
    return word._replace(may_be_option=False) if variable and variable[1] in file_names else word


def _reduced(script: str, writable: str) -> str:
    """What a substitution runs becomes a line of its own, at the start."""
    forms, inner = _forms(writable), []

    def substitute(found: re.Match[str]) -> str:
        inner.append(found["inner"])
        return "${SUBSTITUTED}"

    def reduce(found: re.Match[str]) -> str:
        if found["quoted"]:
            return re.sub(_SUBSTITUTION, substitute, found[0])
        if found["inner"]:
            return substitute(found)
        if found["end"]:  # with a quoted delimiter, the document is only text
            return forms.sub(reduce, found["rest"])
        return " " if found["write"] or found["read"] else found[0]

    outer = forms.sub(reduce, script)
    return "\n".join([*inner, outer])
