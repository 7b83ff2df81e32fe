"""From recent attempts to an order: the least cost for each pass first, in an optimistic light."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

WINDOW = 100  # attempts that are remembered, of each step
_HALF_LIFE = 20  # attempts
_OPTIMISM = 0.75  # standard deviations
_PRIOR = 0.5  # passes, and as many failures
_LEAST_PRICE = 0.2  # as a share of the dearest: a free failure still spends time and a retry
_BAD_LEAST, _BAD_LATEST, _BAD_REST = 5, 10, 20
_LONGEST_REST = 32


class Option(NamedTuple):
    agent: str
    model: str | None
    strategy: str | None = None  # of a repair


class Sample(NamedTuple):
    option: Option
    passed: bool | None  # None is an outage
    usd: float | None = None
    error: str | None = None


@dataclass(slots=True)
class TrackRecord:
    """One option's share of a window."""

    age: int = 0  # attempts by others since its last
    outages: int = 0  # in a row, up to its last
    weight: float = 0
    passed_weight: float = 0
    priced_weight: float = 0
    spent: float = 0
    judged: list[Sample] = field(default_factory=list)  # newest first

    @property
    def passes(self) -> int:
        return sum(bool(sample.passed) for sample in self.judged)

    @property
    def usd(self) -> float | None:
        return self.spent / self.priced_weight if self.priced_weight else None

    @property
    def known_bad(self) -> bool:
        latest = [sample.passed for sample in self.judged[:_BAD_LATEST]]
        few = latest.count(True) * _BAD_LATEST <= len(latest)
        return len(latest) >= _BAD_LEAST and few and not latest[0]

    @property
    def resting(self) -> bool:
        """It goes last for a while, and then gets another chance."""
        if self.outages > 1:
            return self.age < min(2**self.outages, _LONGEST_REST)
        return self.known_bad and self.age < _BAD_REST

    @property
    def hope(self) -> float:
        """Its pass rate, raised by its doubt. Doubt grows as evidence fades, and that explores."""
        weight = self.weight + 2 * _PRIOR
        rate = (self.passed_weight + _PRIOR) / weight
        return rate + _OPTIMISM * math.sqrt(rate * (1 - rate) / weight)

    def __str__(self) -> str:
        words = [f"passed {self.passes} of {len(self.judged)}" if self.judged else "untried"]
        words += [] if self.usd is None else [f"${self.usd:.4f} a call"]
        words += ["known bad"] if self.known_bad else []
        words += [f"{self.outages} outages in a row"] if self.outages > 1 else []
        return ", ".join(words)


def records(window: Sequence[Sample]) -> dict[Option, TrackRecord]:
    """`window` is oldest first."""
    found: dict[Option, TrackRecord] = {}
    for age, sample in enumerate(reversed(window)):
        record = found.get(sample.option) or found.setdefault(sample.option, TrackRecord(age))
        if sample.passed is None:
            record.outages += not record.judged
            continue
        weight = 0.5 ** (age / _HALF_LIFE)
        record.judged.append(sample)
        record.weight += weight
        record.passed_weight += weight * sample.passed
        if sample.usd is not None:
            record.priced_weight += weight
            record.spent += weight * sample.usd
    return found


def rank(options: Iterable[Option], window: Sequence[Sample]) -> list[tuple[Option, TrackRecord]]:
    """Best first. Equals stay in the order written."""
    known = records(window)
    listed = [(option, known.get(option) or TrackRecord()) for option in options]
    prices = [record.usd for _, record in listed if record.usd is not None]
    dearest = max(prices, default=0) or 1

    def cost_of_a_pass(record: TrackRecord) -> float:
        if not record.judged:
            return 0
        price = dearest if record.usd is None else record.usd  # unknown is not free
        return max(price, dearest * _LEAST_PRICE) / record.hope

    return sorted(listed, key=lambda pair: (pair[1].resting, cost_of_a_pass(pair[1])))
