"""`handrail show`: a run, or the attempts at one of its steps."""

from argparse import Namespace

from handrail.cli.common import opened
from handrail.report.result import result_json
from handrail.report.summary import summary
from handrail.report.view import RunView


def show(args: Namespace) -> int:
    with opened(args) as (_, store):
        view = RunView.of(store, args.run)
        print(result_json(view) if args.json else summary(view))
    return 0
