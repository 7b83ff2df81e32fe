"""Loading and calling a Python agent. As a script: `host.py MODULE:FUNCTION PATHS`.

It uses only the standard library, so that it starts quickly and runs in a sandbox.
"""

import json
import os
import sys
from collections.abc import Callable, Coroutine
from functools import reduce
from importlib import import_module
from typing import Any

CANNOT_IMPORT = 78  # EX_CONFIG

Function = Callable[[dict[str, Any]], Any]


def load(target: str) -> Function:
    module, _, name = target.partition(":")
    function: Any = reduce(getattr, name.split("."), import_module(module))
    if not callable(function):
        raise TypeError(f"{target} is not a function")
    return function  # type: ignore[no-any-return]


def answer(function: Function, envelope: dict[str, Any]) -> str:
    value = function(envelope)
    if isinstance(value, Coroutine):
        import asyncio

        value = asyncio.run(value)
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _main(target: str, paths: str) -> int:
    import traceback

    first, last = json.loads(paths)
    sys.path = [*first, *sys.path, *last]
    envelope = json.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as out:
        os.dup2(2, 1)  # what the function prints is not its answer
        exit_code = CANNOT_IMPORT
        try:
            function = load(target)
            exit_code = 1
            out.write(answer(function, envelope).encode("utf-8"))
        except BaseException:  # sys.exit(0) is no answer either
            traceback.print_exc()
            return exit_code
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
