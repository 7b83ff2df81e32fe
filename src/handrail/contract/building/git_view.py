"""Which view of git a gate's command needs, when the contract does not say.

A gate sees the candidate committed, as CI would. A command that looks for uncommitted changes
would then find none and pass, so it gets the candidate staged, as a commit hook would.
"""

import re

_GIT = r"\bgit(?:\s+(?:-[cC]\s+\S+|--[\w-]+))*\s+"
_DIFF = re.compile(_GIT + r"diff(?:-index)?(?=\s|$)(.*)")
_SEPARATOR = re.compile(r"[;&|()`\n]+")

# These pass only on a clean tree, as after `make generate`. A staged candidate would fail them.
_CHECKS_CLEAN = re.compile(
    rf"{_GIT}status\b"
    rf"|{_GIT}diff(?:-index)?\b[^;&|()`\n]*\s--(?:exit-code|quiet)\b"
    rf"|-z\s+\"?(?:\$\(|`)\s*{_GIT}diff\b[^|()`]*[)`]"
)
_HOOK_TOOL = re.compile(
    r"\b(?:pre[-_]commit|prek)\s+run\b(?!.*\s(?:-a|--all-files|--files|--from-ref)\b)"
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


def _diffs_uncommitted(part: str) -> bool:
    if not (found := _DIFF.search(part)):
        return False
    words = found[1].partition(" -- ")[0].split()
    if "--cached" in words:
        return True
    # After another revision, as in `git diff main HEAD`, HEAD must hold the candidate.
    return next((word for word in words if not word.startswith("-")), None) in ("HEAD", "@")
