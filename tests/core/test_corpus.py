"""Today's core goes on from every log that a released one wrote. See make_corpus.py."""

import lzma
import random
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from support import unruly

from handrail.contract.building.build import workflow_of
from handrail.core.machine import Machine
from handrail.effects.context import Done
from handrail.engines.adoption.matching import new_log
from handrail.engines.adoption.old_log import OldLog
from handrail.engines.comparison import feed_and_compare
from handrail.records import effects, events, inputs
from handrail.records.events import ENDED, Entry
from handrail.records.facts import Diff

CORPORA = sorted((Path(__file__).parents[1] / "fixtures/corpus").glob("*.jsonl.xz"))


def logs(corpus):
    with closing(lzma.open(corpus)) as lines:
        return [msgspec.json.decode(line, type=list[Entry]) for line in lines]


def carry_out(effect):
    """Adoption may run a gate or ask git, and nothing else."""
    if isinstance(effect, effects.Describe):
        return Done(inputs.Described(effect.id, Diff()), {})
    assert getattr(effect, "purpose", None) == "gate", effect
    return Done(inputs.CommandFinished(effect.id, 0), {})


def adopted(log):
    """Its new log, and how to read that one's evidence."""
    new = new_log("run", OldLog(log), log[0].event, unruly.evidence, carry_out)
    assert not new.unplaced

    def evidence(effect, name):
        is_new = effect in new.new_evidence
        return "" if is_new else unruly.evidence(new.kept_evidence.get(effect, effect), name)

    return new.entries, evidence


def finish(log, evidence, seed):
    """Take the run over as an engine does, and drive it to an end. Gives the new entries."""
    start = log[0].event
    simulation = unruly.Simulation(random.Random(seed), workflow_of(start))
    simulation.machine = Machine("run", start, workflow_of(start), evidence)
    assert feed_and_compare(simulation.machine, log) is None
    if simulation.machine.announced.status in ENDED:
        return None
    simulation.take_in(log)
    simulation.feed(inputs.Resumed(tuple(simulation.machine.pending)))
    assert simulation.go_on(retries=0) in ENDED
    return simulation.log[len(log) :]


def paid_for(log):
    """Each answer, reply, command step and compensation, by step."""
    paid = Counter()
    for entry in log:
        match event := entry.event:
            case inputs.CallFinished() if event.text is not None:
                paid[entry.step, event.text, event.change] += 1
            case inputs.Answered():
                paid[entry.step, str(event.value)] += 1
            case events.CommandStarted(purpose="step" | "compensate"):
                paid[entry.step, event.purpose] += 1
    return paid


def standing(log):
    """Where the run has got to, and with which files."""
    last = {type(entry.event): entry.event for entry in log}
    status = last[events.RunChanged].status if events.RunChanged in last else "running"
    return status, last[events.Committed].tree


def assert_no_call_is_repeated(old, new):
    """Until a route or a lane starts it anew, a step that had its answer is not called again."""
    answered = {entry.event.effect for entry in old if isinstance(entry.event, inputs.CallFinished)}
    is_done = defaultdict(bool)
    for entry in old + new:
        match entry.event:
            case events.StepFinished(status="succeeded"):
                is_done[entry.step] = True
            case events.StepStarted():
                is_done[entry.step] = False
            case events.CallStarted():
                assert not is_done[entry.step]
    calls = [entry.event.effect for entry in new if isinstance(entry.event, events.CallStarted)]
    assert not answered.intersection(calls)


@pytest.mark.parametrize("corpus", CORPORA, ids=lambda path: path.name)
@pytest.mark.slow
def test_every_log_is_adopted_whole_and_every_unfinished_run_is_finished(corpus):
    all_logs, finished = logs(corpus), 0
    for number, old in enumerate(all_logs):
        try:
            log, evidence = adopted(old)
            assert paid_for(log) == paid_for(old)
            if standing(old)[0] in ENDED:
                assert standing(log) == standing(old)
            if more := finish(log, evidence, number):
                assert_no_call_is_repeated(log, more)
                finished += 1
        except AssertionError as error:
            error.add_note(f"log {number}")
            raise
    assert len(all_logs) >= 400 and finished >= 100
    kinds = {entry.type for log in all_logs for entry in log}
    assert {"routed", "resumed", "retried", "lost", "compensated", "merged"} <= kinds
