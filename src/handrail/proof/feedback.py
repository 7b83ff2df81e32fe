"""What agents are told of the tests."""

from collections.abc import Collection

from handrail.proof.doubts import KINDS
from handrail.proof.verdict import COMMAND, failures
from handrail.records import limits
from handrail.records.globs import matches
from handrail.records.proof import Demands, Proof, TestRun
from handrail.records.work_kinds import WORK_KINDS

_MOST_QUOTED, _MOST_NAMED = 5, 40


def before_any_change(command: str, run: TestRun, demands: Demands, output: str | None) -> str:
    """`output` is what the command printed, or None if nothing may be quoted."""
    start = f"Before any change, the test command `{command}`"
    if demands.checks:
        checks = ", ".join(f"`{check}`" for check in demands.checks)
        start = f"These checks will run too, and must find nothing new: {checks}.\n\n{start}"
    if not (failing := demands.unknown(failures(run))):
        but = ", but for its known failures" if failures(run) else ""
        needs_test = demands.prove and demands.kind == "fix" and "unproved" not in demands.allow
        more = " So only a new test can show that a change fixes anything." if needs_test else ""
        return f"{start} passes{but}.{more}"
    why = f" ({run.cut_short})" if run.cut_short else ""
    quoted = _quoted(sorted(failing), run, output or "", readable=() if output is None else None)
    return limits.trim(f"{start} fails{why}.\n\n{quoted}".strip(), limits.FEEDBACK_CHARS)


def on_the_change(
    proof: Proof, *, run: TestRun, output: str, readable: tuple[str, ...] | None
) -> str:
    """`readable` is the role's `read`, if that hides any test."""
    lines, refused = [], proof.verdict == "refused"
    for doubt in proof.doubts:
        place = ":".join(str(part) for part in (doubt.file, doubt.line) if part)
        lines.append(f"{doubt.kind}{f' ({place})' if place else ''}: {doubt.detail}")
    lines += dict.fromkeys(_advice(doubt.kind, proof.kind) for doubt in proof.doubts)
    if not lines and not refused:
        return ""
    failing = sorted(failures(run) - set(proof.flaky), key=lambda n: (n not in proof.broken, n))
    quoted = _quoted(failing or ([COMMAND] if refused else []), run, output, readable=readable)
    return limits.trim("\n".join([*lines, "", quoted]).strip(), limits.FEEDBACK_CHARS)


def on_failures(tests: Collection[str], run: TestRun, output: str) -> str:
    return limits.trim(_quoted(sorted(tests), run, output, readable=None), limits.FEEDBACK_CHARS)


def _advice(doubt: str, work: str) -> str:
    return WORK_KINDS[work].rule if doubt == "unproved" and work != "fix" else KINDS[doubt].advice


def _quoted(
    tests: list[str], run: TestRun, output: str, *, readable: tuple[str, ...] | None
) -> str:
    """Each test with its own output. All that was printed, where they have none."""
    said = run.failed | run.unloaded
    parts, quotes = [], 0
    for name in [name for name in tests if name != COMMAND][:_MOST_NAMED]:
        may_quote = readable is None or matches(readable, name.partition("::")[0] or "_")
        quote = said[name] if may_quote and quotes < _MOST_QUOTED else ""
        quotes += bool(quote)
        parts.append(f"--- {name}\n{quote}".rstrip())
    if readable is None and tests and (COMMAND in tests or not quotes):
        parts.append(output)
    return "\n".join(parts)
