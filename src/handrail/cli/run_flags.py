"""From the command line's flags to the library's options."""

from argparse import Namespace
from typing import Any

from handrail.api.options import RunOptions, flags_from
from handrail.records.inputs import RunFlags


def options_of(args: Namespace) -> dict[str, Any]:
    options = {
        name: value for name, value in vars(args).items() if name in RunOptions.__annotations__
    }
    pairs = (pair for each in getattr(args, "budget", ()) for pair in each.split(","))
    return options | {"progress": True, "budget": dict(pair.partition("=")[::2] for pair in pairs)}


def flags_of(args: Namespace) -> RunFlags:
    return flags_from(options_of(args))
