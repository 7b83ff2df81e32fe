"""The library's keyword arguments. Each is the command line's flag of that name."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from handrail.contract.building.values import seconds, several
from handrail.records.failures import HandrailError
from handrail.records.inputs import RunFlags

Limits = Mapping[str, float | str | None]  # as {"calls": 40, "time": "2h"}; None lifts one


class StoreOptions(TypedDict, total=False):
    store: str | None
    engine: str | None
    remote: str | None


class ApplyOptions(StoreOptions, total=False):
    repo: str | os.PathLike[str]
    branch: str | None
    message: str | None
    include_uncommitted: bool
    partial: bool
    lane: str | None
    step: str | None
    attempt: int | None


class DriveOptions(StoreOptions, total=False):
    wait: bool
    detach: bool
    progress: bool  # is printed on stderr


class ResumeOptions(DriveOptions, total=False):
    budget: Limits


class RerunOptions(ResumeOptions, total=False):
    agent: str | None
    copy: Sequence[str]
    setup: Sequence[str]
    pass_env: Sequence[str]


class RunOptions(RerunOptions, total=False):
    repo: str | os.PathLike[str]
    key: str | None
    from_: str | None
    reuse: bool
    again: Sequence[str]


class _TestOptions(TypedDict, total=False):
    repo: str | os.PathLike[str]
    onto: str | None
    test: str | None
    known_failures: Sequence[str]


class _JudgeOptions(_TestOptions, StoreOptions, total=False):
    report: Sequence[str]
    timeout: str | float | None
    copy: Sequence[str]
    setup: Sequence[str]
    pass_env: Sequence[str]
    progress: bool


class ProveOptions(_JudgeOptions, total=False):
    challenge: bool
    agent: str | None
    budget: Limits
    task: str | None
    kind: str | None
    base: str | None
    allow: Sequence[str]


class LandOptions(_JudgeOptions, total=False):
    branch: str | None


class ReviseOptions(_TestOptions, RerunOptions, total=False):
    note: str | None
    kind: str | None
    base: str | None
    allow: Sequence[str]
    key: str | None


def refuse_unknown(function: str, options: Mapping[str, Any], known: Any) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"{function}() got an unexpected keyword argument {min(unknown)!r}")


def flags_from(options: Mapping[str, Any]) -> RunFlags:
    for name in several(options.get("pass_env")):
        if "=" in name or not name:
            raise HandrailError("--pass-env takes a variable's name, and reads its value itself")
    return RunFlags(
        copy=several(options.get("copy")),
        setup=several(options.get("setup")),
        from_=options.get("from_"),
        pass_env=several(options.get("pass_env")),
        budget=checked_limits(options.get("budget") or {}),
    )


def checked_limits(given: Limits) -> dict[str, float | None]:
    limits: dict[str, float | None] = {}
    for name, value in given.items():
        try:
            read: Any = {"calls": int, "tokens": int, "usd": float, "time": seconds}[name]
            limit = limits[name] = None if value in (None, "none") else read(value)
            if limit is not None and not 0 <= float(limit) < math.inf:
                raise ValueError
        except (KeyError, ValueError, OverflowError):
            hint = "it takes calls=40, tokens=900000, usd=5, time=2h, or NAME=none"
            raise HandrailError(f'--budget "{name}={value}": {hint}') from None
    return limits
