"""What a run has spent, and whether it may spend more."""

from collections.abc import Mapping

from handrail.records.facts import Usage
from handrail.records.failures import Failure, failure, missing_extra


class Budget:
    def __init__(self, run: str, limits: Mapping[str, float]) -> None:
        self._run = run
        self._limits = dict(limits)
        self.used = {"calls": 0.0, "tokens": 0.0, "usd": 0.0, "time": 0.0}

    def change(self, limits: Mapping[str, float | None]) -> None:
        merged = {**self._limits, **limits}
        self._limits = {name: limit for name, limit in merged.items() if limit is not None}

    def charge(self, usage: Usage) -> None:
        self.used["tokens"] += usage.tokens or 0
        self.used["usd"] = round(self.used["usd"] + (usage.usd or 0), 12)  # or 8 * 0.1 < 0.8

    def exhausted(self, *, for_call: bool) -> Failure | None:
        for name, limit in self._limits.items():
            if self.used[name] >= limit and (for_call or name == "time"):
                more = _number(max(limit, self.used[name]) * 2 or 1)
                hint = f"raise it: handrail resume {self._run} --budget {name}={more}"
                spent = {"budget": name, "limit": _number(limit), "used": _number(self.used[name])}
                return failure("budget_error", "exhausted", hint=hint, **spent)  # type: ignore[arg-type]
        return None

    def unmeasured(self, usage: Usage, agent: str) -> Failure | None:
        """A limit cannot hold if an answer's cost is unknown."""
        for name, code, amount in (
            ("usd", "unknown_price", usage.usd),
            ("tokens", "unknown_usage", usage.tokens),
        ):
            if amount is None and name in self._limits:
                hint = f"go on without that limit: handrail resume {self._run} --budget {name}=none"
                if usage.tokens is not None:
                    hint += f"; if list prices are missing, {missing_extra('prices')}"
                return failure("budget_error", code, hint=hint, agent=agent)
        return None


def _number(amount: float) -> float:
    return int(amount) if amount == int(amount) else round(amount, 4)
