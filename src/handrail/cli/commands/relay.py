"""`handrail relay`: what it has learned, in the order that it would choose."""

import json
import time
from argparse import Namespace
from typing import Any

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.relay.advice import usual_error
from handrail.relay.history import RESET, History
from handrail.relay.policy import rank
from handrail.report.words import table
from handrail.store.base import Store

_Row = dict[str, Any]


def flags(add: Flags) -> None:
    add.switch("--reset", "forget all outcomes so far")
    add.switch("--json", "print one JSON object")
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (_, store):
        if args.reset:
            store.set_meta(RESET, repr(time.time()))
        learned = _learned(store)
    if args.json:
        print(json.dumps(learned))
    elif not learned["agents"]:
        print(f"The relay has {'forgotten all outcomes' if args.reset else 'no outcomes yet'}.")
    else:
        print(_table(learned["agents"], "USUAL ERROR", "NOTE"))
        if learned["repairs"]:
            print(f"\n{_table(learned['repairs'], 'ERROR', 'REPAIR')}")
    return 0


def _learned(store: Store) -> dict[str, list[_Row]]:
    learned: dict[str, list[_Row]] = {"agents": [], "repairs": []}
    for contract in sorted({row.contract for row in store.runs()}):
        for (subject, error), window in History(store, contract).windows.items():
            for option, record in rank(dict.fromkeys(each.option for each in window), window):
                row = {
                    "contract": contract,
                    "step": subject.step,
                    "template_hash": subject.template_hash,
                    "schema_hash": subject.schema_hash,
                    "agent": option.agent,
                    "model": option.model,
                    "attempts": len(record.judged),
                    "passed": record.passes,
                    "usd": record.usd and round(record.usd, 6),
                    "error": error or usual_error(record),
                }
                if error:
                    learned["repairs"].append(row | {"strategy": option.strategy})
                else:
                    outages = sum(each.option == option and each.passed is None for each in window)
                    row |= {"outages": outages, "known_bad": record.known_bad}
                    learned["agents"].append(row)
    return learned


def _table(rows: list[_Row], *last: str) -> str:
    heads = ["CONTRACT", "STEP", "PROMPT/SCHEMA", "AGENT", "PASSED", "$/CALL", *last]
    return table([heads, *map(_cells, rows)])


def _cells(row: _Row) -> list[str]:
    notes = [row.get("strategy"), row.get("known_bad") and "known bad"]
    notes.append(row.get("outages") and f"outages: {row['outages']}")
    return [
        row["contract"],
        row["step"],
        f"{row['template_hash'][:6]}/{row['schema_hash'][:6]}",
        ":".join(filter(None, (row["agent"], row["model"]))),
        f"{row['passed']}/{row['attempts']}",
        "unknown" if row["usd"] is None else f"{row['usd']:.4f}",
        row["error"] or "",
        ", ".join(filter(None, notes)),
    ]
