"""What the relay says: an order when the core asks for one, and warnings before a run."""

import threading
from collections import Counter
from collections.abc import Iterator

from handrail.contract.model import AgentWork, Workflow, walk
from handrail.records.effects import Choose
from handrail.records.inputs import Chosen
from handrail.relay.history import History
from handrail.relay.policy import Option, TrackRecord, rank, records
from handrail.store.base import Store


class Relay:
    """Of one run. It reads nothing until it is asked."""

    def __init__(self, store: Store, contract: str, run: str) -> None:
        self._source = store, contract, run
        self._history: History | None = None
        self._turn = threading.Lock()

    def choose(self, effect: Choose) -> Chosen:
        options = [Option(agent.name, agent.model) for agent in effect.agents]
        options = [options[0]._replace(strategy=each) for each in effect.strategies] or options
        with self._turn:
            history = self._history = self._history or History(*self._source)
            history.catch_up()
            ranked = rank(options, history.windows[effect.subject, effect.code])
        named = [(option.strategy or option.agent, record) for option, record in ranked]
        reason = "; ".join(f"{name}: {record}" for name, record in named)
        return Chosen(effect.id, tuple(name for name, _ in named), reason)


def warnings(store: Store, workflow: Workflow) -> Iterator[str]:
    """One for each known-bad combination that the contract may use."""
    works = [step.work for step in walk(workflow.steps) if isinstance(step.work, AgentWork)]
    windows = History(store, workflow.id.name).windows if works else {}
    for work in works:
        known = records(windows.get((work.subject, None), ()))
        for agent in work.role.agents:
            option = Option(agent.spec.name, agent.spec.model)
            if (record := known.get(option)) and record.known_bad:
                who = ":".join(filter(None, option))
                yield (
                    f'warning: {who} is known to fail step "{work.subject.step}" with this prompt '
                    f"and schema: it passed {record.passes} of {len(record.judged)} attempts "
                    f"({usual_error(record)}); see: handrail relay"
                )


def usual_error(record: TrackRecord) -> str | None:
    errors = Counter(sample.error for sample in record.judged if sample.error)
    return errors.most_common(1)[0][0] if errors else None
