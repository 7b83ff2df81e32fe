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
# What differs between two runs of one command: times, addresses, and the checkout's own path.
_NOISE = re.compile(
    r"(?<![\w.])/\S+|\b0x[0-9a-f]+|\b[0-9a-f]{7,}\b"
    r"|\d[\d.]{0,20} ?(?:[mµun]?s|seconds)\b|(?<!\d)\d{1,20}\.\d+|\d\d:\d\d(?::\d\d)?"
)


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
        (_NOISE.sub("", output) if is_from_gate else output) + mark + patch,
    )
