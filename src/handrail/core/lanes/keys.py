"""Naming the lanes of a fan-out."""

from typing import Any

from handrail.contract.model import Lanes
from handrail.core.visit import Visit
from handrail.records.address import can_be_key
from handrail.records.branch_names import BRANCH_RULE, can_name_branch
from handrail.records.failures import Failed, failure

_LONGEST_KEY = 200


def keys_for(visit: Visit, work: Lanes, items: list[Any]) -> list[str]:
    """By default the items themselves, if all of them can serve, or else their positions."""
    values, scope = items, visit.scope()
    if work.key:
        values = [work.key.value(scope | {"item": item}) for item in items]
    keys: dict[str, str] = {}
    for value in values:
        key = str(value) if isinstance(value, str | int) else ""
        # An unmerged lane becomes a branch, and on many disks `Fix` and `fix` are one branch.
        compared = key.casefold() if work.separate else key
        fits = 0 < len(key) <= _LONGEST_KEY and key.isprintable() and can_be_key(key)
        if compared in keys or not fits or (work.separate and not can_name_branch(key)):
            if not work.key:
                return [str(index) for index in range(len(items))]
            code = "duplicate_key" if compared in keys else "invalid_key"
            hint = "a key is a short text or a whole number, and differs for each item"
            hint += f"; {BRANCH_RULE}" if work.separate else ""
            raise Failed(failure("contract_error", code, hint=hint, key=value))
        keys[compared] = key
    return list(keys.values())
