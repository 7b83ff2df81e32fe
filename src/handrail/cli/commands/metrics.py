"""`handrail metrics`."""

from argparse import Namespace

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.telemetry.metrics import metrics_text


def flags(add: Flags) -> None:
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (_, store):
        print(metrics_text(store))
    return 0
