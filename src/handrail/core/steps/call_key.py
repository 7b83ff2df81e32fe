"""What makes two calls the same, so that a later run can reuse the answer.

Ids, the contract's hash and the done criteria are left out, since every gate runs again.
"""

import hashlib
import re

import msgspec

from handrail.core.retries import REJECTED_DIFF
from handrail.records.effects import Call
from handrail.records.envelope import Feedback

_ENCODE = msgspec.json.Encoder(order="deterministic").encode
# What differs between two runs of one command. Any other number or path may be what the gate asks
# for, so only the forms in which tools print these count.
_NOISE = re.compile(
    r"""
    (?<![^\s"'])[^\s"']*/(?:slots/[\w-]+|runs/[0-9a-f]{12})           # Handrail's own folders
    | /pytest-of-\w+/pytest-\d+ | /tmp[._]?\w{8,10}\b                 # temporary ones
    | (?<=\bat[ ])0x[0-9a-f]{6,}                                       # an object's address
    | \b(?:in|after|took)[ ](?:\d+m[ ]?)?\d+\.\d{2,}[ ]?(?:m?s|seconds)\b
    | [ ]\(\d[\d.]*[ ]?m?s\) | \t\d+\.\d{3}s$ | [ ]\(\d:\d\d:\d\d\)  # the time of a test or suite
    | ^[ #\u2139]*(?:Time:|Duration[ ]|Start[ ]at|duration_ms).*
    | ^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d[\d.,Z]*          # a log line's own time
    """,
    re.VERBOSE | re.MULTILINE,
)
_VITEST_TIME = re.compile(r"(?m)^( *[\u2713\u00d7\u276f] .*) \d+ms$")


def request_digest(call: Call) -> str:
    envelope = call.envelope
    # An attempt that failed for a `tool` reason says nothing about the work.
    told = [
        _steady(each) for each in envelope.feedback if not each.message.startswith("tool_error")
    ]
    agent = (call.agent, call.permissions, call.mcp, envelope.from_agent, envelope.to_agent)
    task = (envelope.goal, envelope.constraints, envelope.artifacts, envelope.input, envelope.item)
    answer = (envelope.output_schema, envelope.repair or None)
    return hashlib.sha256(_ENCODE((agent, task, answer, told))).hexdigest()[:32]


def _steady(feedback: Feedback) -> tuple[str, str | None, str]:
    """A gate's output without its noise. What a person or a step said is taken to the letter."""
    output, mark, patch = (feedback.detail or "").partition(REJECTED_DIFF)
    is_from_gate = feedback.message.startswith("eval_error")
    return (
        feedback.message,
        feedback.hint,
        (_NOISE.sub("", _VITEST_TIME.sub(r"\1", output)) if is_from_gate else output)
        + mark
        + patch,
    )
