"""What a failed command had in the user's own folder and shell, and not in its checkout."""

import os
import re
import shlex

from msgspec import structs

from handrail.effects.context import Workdir
from handrail.records.failures import Failure
from handrail.records.specs import Command
from handrail.records.words import a_few
from handrail.system.environment import child_environment
from handrail.system.process import Finished


def supplies_hint(command: Command, workdir: Workdir, finished: Finished) -> str:
    """With the flags that would bring it. What the command or its output names comes first."""
    words = _words(*command.argv, finished.stdout, finished.stderr)
    given = child_environment(workdir.env | command.env, command.pass_env)
    withheld = os.environ.keys() - given.keys() - {"PWD", "OLDPWD", "_"}
    if named := sorted(withheld & words):
        variables = f"It was not given {a_few(named)}: try --pass-env {named[0]}."
    else:
        variables = "It gets few of your variables: --pass-env NAME adds one."
    return f"{_files(workdir, words)} {variables}".strip()


def with_where_to_look(cause: Failure, command: Command, workdir: Workdir) -> Failure:
    """A missing program is often installed already, in a folder that git ignores."""
    if cause.code != "missing_program":
        return cause
    files = _files(workdir, _words(*command.argv) | {".venv", "venv", "node_modules"})
    return structs.replace(cause, hint=f"{cause.hint}. {files}") if files else cause


def _files(workdir: Workdir, likely: set[str]) -> str:
    if not (facts := workdir.facts) or not facts.left_out:
        return ""
    paths = sorted(facts.left_out, key=lambda path: os.path.basename(path) not in likely)
    flag = f"--copy {shlex.quote(paths[0])}"
    return f"The checkout lacks the ignored {a_few(paths)}: try {flag}, or --setup."


def _words(*texts: str) -> set[str]:
    return {word.rstrip(".") for text in texts for word in re.findall(r"[\w.-]+", text)}
