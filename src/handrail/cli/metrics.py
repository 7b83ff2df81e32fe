"""`handrail metrics`."""

from argparse import Namespace

from handrail.cli.common import opened
from handrail.telemetry.metrics import metrics_text


def metrics(args: Namespace) -> int:
    with opened(args) as (_, store):
        print(metrics_text(store))
    return 0
