"""The variables that `pass_env` lets through."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase


def passed_variables(globs: Iterable[str]) -> dict[str, str]:
    names = {name for glob in globs for name in os.environ if fnmatchcase(name, glob)}
    return {name: os.environ[name] for name in sorted(names)}
