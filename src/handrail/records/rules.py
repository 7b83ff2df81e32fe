"""The versions of Handrail's rules, and what each one changed.

A stored run is decided by the rules that it started under, or going on with it could drop a
reply or pay for a step again. So a change to any decision, or to a default that a stored
contract leaves out, needs a switch here. A new key needs none: no older contract has it.
"""

from typing import NamedTuple

CURRENT = 2


class Rules(NamedTuple):
    """Each switch is off under rules 1."""

    # Rules 2.
    harmless_calls_warn: bool  # a tool call that did no harm is a warning, not a violation
    gates_blame_fairly: bool  # a failed gate is tried on the checkpoint, and a killed one again
    redone_lane_keeps_error: bool  # a lane that is redone after a conflict still sees `error`
    question_frees_all_slots: bool  # a lane that asks also lets the outer fan-outs go on
    judge_key_per_visit: bool  # a judge's idempotency key differs on each visit to its step
    agents_named_in_full: bool  # `command:A` and `command:B` are two agents, not one
    null_means_absent: bool  # an answer may give null for a field that it may leave out
    lanes_give_diffs: bool  # a fan-out describes each lane's diff if an expression asks for it
    stdout_as_text: bool  # a command with `output: string` gives its stdout, not JSON in it
    state_logged_as_changes: bool  # a commit logs what changed in the state, not all of it
    cleanup_outlasts_git: bool  # a compensation or `finally` is tried again if our git failed

    @classmethod
    def of(cls, version: int) -> "Rules":
        return cls(*[version >= 2] * len(cls._fields))


LATEST = Rules.of(CURRENT)
