"""The command that makes this machine one of many."""

from argparse import Namespace

from handrail.cli.flags import Flags
from handrail.records.failures import HandrailError
from handrail.runs.settings import settings_from

_MOST_JOBS = 4096


def flags(add: Flags) -> None:
    add("--jobs", type=int, default=4, help="calls at once, and as many gates (default: 4)")
    add.many_machines()


def main(args: Namespace) -> int:
    settings = settings_from(args.store, args.engine, args.remote)
    if not settings.engine:
        raise HandrailError(
            "a worker needs --engine temporal://HOST:PORT, --store postgresql://... "
            "and, for runs that have files, --remote GIT_URL"
        )
    if not 1 <= args.jobs <= _MOST_JOBS:
        raise HandrailError(f"--jobs takes 1 to {_MOST_JOBS}")
    from handrail.engines.temporal.worker import serve

    serve(settings, args.jobs)
    return 0
