"""Which view of git a gate's command needs, when the contract does not say.

A gate sees the candidate committed, as CI would. A command that looks for uncommitted changes
would then find none and pass, so it gets the candidate staged, as a commit hook would.
"""

import re

_GIT = r"\bgit(?:\s+(?:-[cC]\s+\S+|--[\w-]+))*\s+"
_DIFF = re.compile(_GIT + r"diff(?:-index)?(?=\s|$)(.*)")
_STATUS = re.compile(_GIT + r"status\b")
_LISTS_UNSTAGED = re.compile(_GIT + r"ls-files\b(?!.*\s(?:-c|--cached)\b).*\s(?:-m|--modified)\b")
_OF_THE_INDEX = {"--cached", "--staged"}
_NO_ARGUMENT = re.compile(r"--diff-filter\s+\w+|\d?>\s*\S*")
_SEPARATOR = re.compile(r"[;&|()`\n]+")
_THEN = re.compile(r";|&&|\|\||\n")
_LEADING_CD = re.compile(r"^(?:(?:cd|set)\s[^;&|\n]*[;&\n]+\s*)+")

# These pass only on a clean tree, as after `make generate`. A staged candidate would fail them.
_CHECKS_CLEAN = re.compile(
    rf"{_GIT}status\b"
    rf"|{_GIT}diff(?:-index)?\b[^;&|()`\n]*\s--(?:exit-code|quiet)\b"
    rf"|-z\s+\"?(?:\$\(|`)\s*{_GIT}diff\b[^|()`]*[)`]"
)
_HOOK_TOOL = re.compile(
    r"\b(?:pre[-_]commit|prek)\s+run\b(?!.*\s(?:-a|--all-files|--files|--from-ref)\b)"
    r"|^\s*(?:uv run |uvx |poetry run )?(?:pre-commit|prek)\s*$"
    r"|\b(?:lint|nano)-staged\b(?!.*\s--diff\b)"
    r"|\b(?:lefthook|git\s+hook)\s+run\s+pre-commit\b"
    r"|\bjest\b.*\s-o(?=\s|$)"
    r"|\bvitest\b.*\s--changed(?=\s+-|\s*$)"
    r"|\s--(?:onlyChanged|only-changed|staged|picked)(?=\s|$)"
)


def wants_staged(command: str) -> bool:
    """Whether a shell command, or an argv joined by spaces, plainly asks for uncommitted work."""
    command = command.replace("\\\n", " ")
    if _CHECKS_CLEAN.search(command):
        return False
    parts = _SEPARATOR.split(re.sub("['\"]", "", command))
    return any(_HOOK_TOOL.search(part) or _diffs_uncommitted(part) for part in parts)


def blind_git_call(command: str, *, staged: bool) -> str | None:
    """A call of git that is sure to find no change, so that the gate would pass on anything.

    Only the start of the command counts: later, git may be looking at what that wrote.
    """
    first = _THEN.split(_LEADING_CD.sub("", command.replace("\\\n", " ").strip()))[0]
    for part in _SEPARATOR.split(re.sub("['\"]", "", first.replace("`", "$("))):
        if _diffs_uncommitted(part) or _STATUS.search(part):
            is_blind = not staged
        else:  # in neither view is anything left unstaged
            is_blind = _diff_arguments(part) == [] or bool(_LISTS_UNSTAGED.search(part))
        if is_blind:
            return part[part.index("git") :].strip()
    return None


def _diffs_uncommitted(part: str) -> bool:
    # After another revision, as in `git diff main HEAD`, HEAD must hold the candidate.
    arguments = _diff_arguments(part) or []
    return not _OF_THE_INDEX.isdisjoint(arguments) or arguments[:1] in (["HEAD"], ["@"])


def _diff_arguments(part: str) -> list[str] | None:
    """The words that say what a `git diff` compares. None for any other command."""
    if not (found := _DIFF.search(part)):
        return None
    words = _NO_ARGUMENT.sub("", found[1].partition(" -- ")[0]).split()
    return [word for word in words if word in _OF_THE_INDEX or not word.startswith("-")]
