"""What a pull request's labels say to the proof. Only those who can triage can set one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from handrail.records.proof import Proof
from handrail.records.work_kinds import AUTO, claimed_kind

_OURS, _ACCEPT = "handrail:", "handrail:accept:"


class Label(Struct):
    name: str


def accepting(doubts: Iterable[str]) -> list[str]:
    return [f"{_ACCEPT}{kind}" for kind in dict.fromkeys(doubts)]


def labels_for(proof: Proof | None) -> list[str]:
    """So that the check does not ask what a person has already said."""
    if not proof:
        return []
    kind = [f"{_OURS}{proof.kind}"] if proof.kind != "fix" else []
    return kind + accepting(doubt.kind for doubt in proof.doubts if proof.accepted_by)


def with_labels(options: Mapping[str, Any], labels: Sequence[Label]) -> dict[str, Any]:
    """A flag outranks a plain label, which a bot may have set by the files that changed."""
    names = [label.name.lower().replace(": ", ":") for label in labels]
    accepted = [name.removeprefix(_ACCEPT) for name in names if name.startswith(_ACCEPT)]
    claims = [name for name in names if not name.startswith(_ACCEPT)]
    ours = claimed_kind(labels=[name for name in claims if name.startswith(_OURS)])
    kind = ours or options.get("kind") or claimed_kind(labels=claims) or AUTO
    return {**options, "allow": [*options.get("allow", ()), *accepted], "kind": kind}
