"""Which texts can end a branch's name, as git-check-ref-format has it."""

import re

BRANCH_RULE = 'it names a branch, so it has no space, no ".." and none of / ~ ^ : ? * [ \\'
# A slash is left out too, since git cannot have both a branch `a` and a branch `a/b`.
_FORBIDDEN = re.compile(r"[\x00-\x20\x7f/~^:?*\[\\]|\.\.|@\{|^[.-]|\.$|\.lock$|^@$")


def can_name_branch(text: str) -> bool:
    return 0 < len(text.encode()) <= 200 and not _FORBIDDEN.search(text)
