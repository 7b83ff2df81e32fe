"""What a person has said in a lane. Every later agent of that lane is told, whatever is undone."""

from typing import NamedTuple

from handrail.records.address import Address
from handrail.records.envelope import Feedback


class _Note(NamedTuple):
    text: str
    question: str | None = None  # that it replies to
    asker: str | None = None  # the step that asked


class Notes:
    def __init__(self) -> None:
        self._by_lane: dict[Address, list[_Note]] = {}

    def add(self, lane: Address, text: str | None) -> None:
        if text:
            self._by_lane.setdefault(lane, []).append(_Note(text))

    def add_reply(self, step: str, question: str, reply: str) -> None:
        self._by_lane.setdefault(Address.parse(step).lane, []).append(_Note(reply, question, step))

    def feedback_at(self, step: str) -> list[Feedback]:
        """The notes of the run, and of each lane that the step is in, outermost first."""
        if not self._by_lane:
            return []
        parts = Address.parse(step).parts
        lanes = (Address(parts[:depth]) for depth in range(len(parts)))
        return [_told(note, step) for lane in lanes for note in self._by_lane.get(lane, ())]


def _told(note: _Note, step: str) -> Feedback:
    if note.question is None:
        return Feedback(f"A note from the person who reviews this work: {note.text}")
    who = "You" if note.asker == step else "An earlier agent"
    return Feedback(f"{who} asked: {note.question}\nThe reply: {note.text}", None, note.text)
