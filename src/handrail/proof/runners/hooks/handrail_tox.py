"""A tox plug-in that lets our hooks into each environment's commands. See `runners/hooked.py`.

Handrail copies this file and never imports it.
"""

import json
import os
import time
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _hook(function: "Any") -> "Any":
    """Tox 3 loads us too, but has other hooks. There we do nothing."""
    try:
        return import_module("tox.plugin").impl(function)
    except ImportError:
        return None


@_hook
def tox_before_run_commands(tox_env: "Any") -> None:
    if "HANDRAIL_TESTS" not in os.environ:
        return
    env = tox_env.environment_variables
    options = env["HANDRAIL_PYTEST_ADDOPTS"] = os.environ["HANDRAIL_PYTEST_ADDOPTS"]
    env["HANDRAIL_TESTS"] = _FOLDER
    env["PYTEST_ADDOPTS"] = env.get("PYTEST_ADDOPTS", "") + " " + options
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [_FOLDER, env.get("PYTHONPATH")]))


@_hook
def tox_after_run_commands(tox_env: "Any", exit_code: int, outcomes: "list[Any]") -> None:
    if "HANDRAIL_TESTS" not in os.environ or not exit_code:
        return
    settings = tox_env.conf
    commands = sum(len(settings[key]) for key in ("commands_pre", "commands", "commands_post"))
    fails_fast = "fail_fast" in settings and (settings["fail_fast"] or tox_env.options.fail_fast)
    if fails_fast or len(outcomes) < commands:
        with open(os.path.join(_FOLDER, "tox." + str(time.time_ns()) + ".json"), "w") as file:
            json.dump({"incomplete": "tox stopped at a failure in " + tox_env.name}, file)
