"""`handrail rerun --dry-run`."""

from argparse import Namespace
from collections import Counter
from typing import Any

import msgspec

from handrail.api.client import Client
from handrail.contract.model import Workflow
from handrail.report.words import counted
from handrail.runs.forecast import forecast
from handrail.runs.reuse import inputs_now, reuse_of
from handrail.system.text import one_line, safe_json


def print_forecast(
    args: Namespace, client: Client, workflow: Workflow, given: dict[str, Any]
) -> int:
    store = client.store
    old = store.find(args.run).id
    inputs = inputs_now(store.start(old)[0], workflow, given)
    found = forecast(client.settings, store, reuse_of(old, workflow, args.again), workflow, inputs)
    if args.json:
        print(safe_json(msgspec.json.encode(found).decode()))
        return 0
    calls = counted(len(found.reused), "call")
    print(f"A rerun of {old} reuses {calls}, if the unchanged gates end as they did.")
    _list("Reused", found.reused)
    _list("Paid for", found.paid)
    _list("Has a new gate or command, or asks a person", list(dict.fromkeys(found.unknown_after)))
    if found.paid or found.unknown_after:
        print("What comes after those depends on how they end, and may be reused too.")
    if found.fails:
        print("It then fails. For a new answer to the same request, add --again STEP.")
    return 0


def _list(title: str, steps: list[str]) -> None:
    if steps:
        print(f"{title}:")
    for step, calls in Counter(steps).items():
        print(f"  {one_line(step)}" + (f" ({calls} calls)" if calls > 1 else ""))
