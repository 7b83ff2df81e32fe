"""Every stored run, counted in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from handrail.records import events, inputs
from handrail.records.failures import CLASS_OF
from handrail.records.proof import Verdict
from handrail.report.model.attempts import with_status
from handrail.store.base import RunRow, Store
from handrail.system.text import one_line

# The labels that follow `contract`, and the help text.
_FAMILIES = {
    "runs": (("status",), "Stored runs, by their status now."),
    "dead_letters_open": ((), "Dead letters that nobody has retried."),
    "dead_letters_total": ((), "Dead letters written."),
    "evals_total": (("type", "result"), "Attempts that reached an eval, by its result."),
    "proofs_total": (("verdict",), "Attempts that reached a tests gate, by its verdict."),
    "failures_total": (("class", "kind"), "Attempts that failed."),
    "retries_total": (("class",), "Retries spent."),
    "finally_failures_total": ((), "Finally commands that failed."),
    "calls_total": (("agent", "model"), "Agent calls started."),
    "reused_calls_total": (("agent", "model"), "Those of them that another run had paid for."),
    "unpriced_calls_total": (("agent", "model"), "Answers whose cost is unknown."),
    "tokens_total": (("agent", "model", "type"), "Tokens that agents reported."),
    "cost_usd_total": (("agent", "model"), "The cost that is known, in US dollars."),
}
# These start at zero, so that an alert sees their first rise.
_CLOSED: dict[str, list[tuple[str, ...]]] = {
    "runs": [(status,) for status in (*get_args(events.RunStatus), "interrupted")],
    "dead_letters_total": [()],
    "evals_total": [(t, result) for t in get_args(events.EvalType) for result in ("pass", "fail")],
    "proofs_total": [(verdict,) for verdict in get_args(Verdict)],
    "failures_total": [(class_, kind) for kind, class_ in CLASS_OF.items()],
    "retries_total": [("format",), ("tool",), ("logic",)],
    "finally_failures_total": [()],
}
_TYPES = (
    *("call_started", "call_finished", "attempt_finished"),
    *("retry_scheduled", "dead_letter", "finally_failed"),
)
_MOST_CONTRACTS, _MOST_AGENTS, _LABEL_CHARS = 100, 20, 100
_OTHER = "(other)"

_Labels = tuple[str, ...]


def metrics_text(store: Store) -> str:
    values: dict[str, dict[_Labels, float]] = {name: defaultdict(int) for name in _FAMILIES}
    agents: dict[str, set[_Labels]] = {}  # by contract
    for row in reversed(store.runs()):  # oldest first, so that a new name never displaces one
        contract = _label(row.contract)
        if contract not in agents and len(agents) >= _MOST_CONTRACTS:
            contract = _OTHER
        if contract not in agents:
            for name, series in _CLOSED.items():
                values[name].update({(contract, *labels): 0 for labels in series})
        for name, labels, amount in _counts(store, row, agents.setdefault(contract, set())):
            values[name][contract, *labels] += amount
    lines = []
    for name, (keys, text) in _FAMILIES.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        lines += [f"# HELP handrail_{name} {text}", f"# TYPE handrail_{name} {kind}"]
        for labels, value in sorted(values[name].items()):
            pairs = (f'{k}="{v}"' for k, v in zip(("contract", *keys), labels, strict=True))
            lines.append(f"handrail_{name}{{{','.join(pairs)}}} {round(value, 6)}")
    return "\n".join(lines)


def _counts(store: Store, row: RunRow, named: set[_Labels]) -> Iterator[tuple[str, _Labels, float]]:
    yield "runs", (store.status(row),), 1
    yield "dead_letters_open", (), row.dead
    callers: dict[str, _Labels] = {}
    by_agents: set[str | None] = set()  # steps
    for entry in store.entries(row.id, types=_TYPES):
        match event := entry.event:
            case events.CallStarted():
                who: _Labels = (_label(event.agent), _label(event.model or ""))
                if len(named) < _MOST_AGENTS:
                    named.add(who)
                who = callers[event.effect] = who if who in named else (_OTHER, _OTHER)
                by_agents.add(entry.step)
                yield "calls_total", who, 1
            case inputs.CallFinished():
                yield from _spent(event, callers.pop(event.effect))
            case events.AttemptFinished():
                # Once for each type, so that a step's many gates do not dilute the one that fails.
                evals = with_status(event) if entry.step in by_agents else event.evals
                for type_, passed in {each.type: each.passed for each in evals}.items():
                    yield "evals_total", (type_, "pass" if passed else "fail"), 1
                if event.proof:
                    yield "proofs_total", (event.proof.verdict,), 1
                if event.failure:
                    yield "failures_total", (event.failure.class_, event.failure.kind), 1
            case events.RetryScheduled():
                yield "retries_total", (event.failure_class,), 1
            case events.DeadLetter():
                yield "dead_letters_total", (), 1
            case events.FinallyFailed():
                yield "finally_failures_total", (), 1


def _spent(call: inputs.CallFinished, who: _Labels) -> Iterator[tuple[str, _Labels, float]]:
    if call.reused_from:
        yield "reused_calls_total", who, 1
        return
    usage = call.usage
    for kind, count in ("input", usage.input_tokens), ("output", usage.output_tokens):
        if count is not None:
            yield "tokens_total", (*who, kind), count
    if usage.usd is not None:
        yield "cost_usd_total", who, usage.usd
    elif call.text is not None:
        yield "unpriced_calls_total", who, 1


def _label(text: str) -> str:
    return one_line(text[:_LABEL_CHARS]).replace("\\", "\\\\").replace('"', '\\"')
