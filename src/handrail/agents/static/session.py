"""One call of the static agent.

It reads the folder that `item` names, less any others that `input.scopes` lists below it.
"""

import os
import sys
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.command.program import run_program
from handrail.records.facts import Usage
from handrail.records.failures import failure
from handrail.system.sandbox import python_files

_FREE = Usage(input_tokens=0, output_tokens=0, usd=0.0)
_version = cache(version)


def call(request: AgentRequest) -> AgentResult:
    if request.checkout is None:
        hint = "the static agent needs a workspace and the `read` tool"
        return AgentResult(
            failure=failure("environment_error", "no_checkout", hint=hint), usage=_FREE
        )
    # Our own import path replaces the checkout's: audited code must never be imported.
    paths = os.pathsep.join(path for path in sys.path if os.path.isabs(path))
    request = replace(request, env={"PYTHONPATH": paths})
    needs = (*python_files(), Path(__file__).parents[2]) if request.permissions.sandbox else ()
    argv = [sys.executable, "-B", "-P", "-Xutf8", "-m", "handrail.agents.static.host"]
    result = run_program(request, argv, needs)
    result.usage, result.model, result.version = _FREE, None, f"lizard {_version('lizard')}"
    return result
