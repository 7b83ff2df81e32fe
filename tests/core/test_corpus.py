"""What released cores decided must be decided the same today. See make_corpus.py."""

import lzma
import random
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from support import unruly

from handrail.contract.building.build import workflow_of
from handrail.core.machine import Machine
from handrail.engines.comparison import feed_and_compare
from handrail.records import events, inputs
from handrail.records.events import ENDED, Entry

CORPORA = sorted((Path(__file__).parents[1] / "fixtures/corpus").glob("rules-*.jsonl.xz"))


def logs(corpus):
    with closing(lzma.open(corpus)) as lines:
        return [msgspec.json.decode(line, type=list[Entry]) for line in lines]


def finish(log, seed):
    """Take the run over as an engine does, and drive it to an end. Gives the new entries."""
    start = log[0].event
    simulation = unruly.Simulation(random.Random(seed), workflow_of(start))
    simulation.machine = Machine("run", start, workflow_of(start), unruly.evidence)
    assert feed_and_compare(simulation.machine, log) is None
    if simulation.machine.announced.status in ENDED:
        return None
    simulation.take_in(log)
    simulation.feed(inputs.Resumed(tuple(simulation.machine.pending)))
    assert simulation.go_on(retries=0) in ENDED
    return simulation.log[len(log) :]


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
def test_every_log_replays_and_every_unfinished_run_is_finished(corpus):
    all_logs, finished = logs(corpus), 0
    for number, log in enumerate(all_logs):
        try:
            if new := finish(log, number):
                assert_no_call_is_repeated(log, new)
                finished += 1
        except AssertionError as error:
            error.add_note(f"log {number}")
            raise
    assert len(all_logs) >= 400 and finished >= 100
    kinds = {entry.type for log in all_logs for entry in log}
    assert {"routed", "resumed", "retried", "lost", "compensated", "merged"} <= kinds
