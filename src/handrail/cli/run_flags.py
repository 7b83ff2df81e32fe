"""From the command line's flags to the library's options."""

from argparse import Namespace
from typing import Any

from handrail.api.options import flags_from
from handrail.records.inputs import RunFlags


def options_of(args: Namespace) -> dict[str, Any]:
    options = vars(args)  # each flag has the name of its option
    pairs = (pair for each in getattr(args, "budget", ()) for pair in each.split(","))
    return options | {"progress": True, "budget": dict(pair.partition("=")[::2] for pair in pairs)}


def flags_of(args: Namespace) -> RunFlags:
    return flags_from(options_of(args))
