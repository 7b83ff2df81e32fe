"""Mark what a change leaves lying about: dead code, a catch-all, a TODO, a scratch file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from ast_grep_py import SgNode

from handrail.proof.languages.base import Code
from handrail.proof.languages.comparison import ChangedFile
from handrail.proof.languages.outline import Function
from handrail.proof.trial import Trial
from handrail.system.syntax import line

_TO_DO = re.compile(r"\b(?:TODO|FIXME|XXX)\b.{0,100}")
_MOST_SEARCHES = 20


def check(trial: Trial) -> None:
    code = trial.code
    new_functions = [each.new for each in code.functions if each.new.name and not each.old]
    private = [each for each in new_functions if not each.code.is_called_from_outside(each.node)]
    for function in private[:_MOST_SEARCHES]:
        if not _is_wanted(function, trial):
            detail = f"no source calls or exports {function.title}"
            trial.mark("unused", function.code.path, function.line, detail)
    for file in code.files:
        for node in _gained(file, lambda code: code.catch_alls()):
            trial.mark("swallowed", file.path, line(node), "this catches every error")
        for node in _gained(file, _to_dos):
            found = _TO_DO.search(node.text())
            assert found
            number = line(node) + node.text().count("\n", 0, found.start())
            trial.mark("unfinished", file.path, number, found[0].strip())
    for path in code.scratch:
        trial.mark("stray", path, None, "it is named like a scratch file")


def _is_wanted(function: Function, trial: Trial) -> bool:
    """The task asks for it by name, or something that is no test names it."""
    name, code = function.name, trial.code
    if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", trial.task):
        return True
    outlines = {file.path: file.new for file in code.files}
    for path in set(code.source_naming(name, trial.tree)) - set(code.scratch):
        if not (outline := outlines.get(path)):
            return True
        parts = [each.tokens for each in outline.functions if each is not function]
        parts += [each.tokens for each in outline.top_level]
        if any(name in re.findall(r"[\w$#]+", token) for tokens in parts for token in tokens):
            return True
    return False


def _to_dos(code: Code) -> list[SgNode]:
    return [comment for comment in code.find(*code.COMMENTS) if _TO_DO.search(comment.text())]


def _gained(file: ChangedFile, find: Callable[[Code], list[SgNode]]) -> Iterator[SgNode]:
    """If there are no more than before, one was only edited."""
    old, new = find(file.old.code), find(file.new.code)
    had = Counter("".join(node.text().split()) for node in old)
    for node in new if len(new) > len(old) else ():
        text = "".join(node.text().split())
        had[text] -= 1
        if had[text] < 0:
            yield node
