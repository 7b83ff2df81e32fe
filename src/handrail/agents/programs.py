"""Finding an agent's program."""

import os
import shutil
from collections.abc import Mapping

from handrail.records.providers import Program


def find_program(program: Program, env: Mapping[str, str]) -> str | None:
    if found := shutil.which(program.name, path=env.get("PATH")):
        return os.path.abspath(found)
    return program.bundled() if program.bundled else None
