"""What `prove`, `revise` and `land` share: each is a run that brings revisions onto a base."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from handrail.contract.building.values import several
from handrail.contract.loading import ContractSource
from handrail.contract.model import Workflow
from handrail.contract.settings import load_with_settings
from handrail.proof import doubts
from handrail.records.failures import HandrailError
from handrail.records.inputs import RunFlags
from handrail.records.work_kinds import AUTO, WORK_KINDS, claimed_kind, kind_of_commits
from handrail.runs.judge_settings import settings_at, test_command


class BranchJob(NamedTuple):
    workflow: Workflow
    inputs: dict[str, Any]
    what: str  # for its first line
    remarks: list[str]  # what a person should know before it runs


class Request(NamedTuple):
    """`options` are the library's keyword arguments, which are the command's flags."""

    repo: Path
    options: Mapping[str, Any]
    flags: RunFlags

    def load(self, contract: ContractSource, base: str) -> tuple[Workflow, dict[str, Any]]:
        """The contract as it starts from `base`, and the inputs of its tests gate."""
        team = settings_at(self.repo, base, only=self.options.get("only_base_settings", False))
        flags = structs.replace(self.flags, from_=base)
        inputs = {
            "test": test_command(self.options.get("test"), team),
            "known_failures": list(several(self.options.get("known_failures"))),
        }
        agent = self.options.get("agent")
        return load_with_settings(contract, agent=agent, repo=team, flags=flags), inputs

    def tests_gate(self) -> dict[str, Any]:
        timeout = self.options.get("timeout")
        return {
            "name": "tests pass",
            "tests": ["sh", "-c", "{{ inputs.test }}"],
            "known_failures": ["{{ inputs.known_failures }}"],
            "checks": "auto",
            "report": list(several(self.options.get("report"))),
            **({"timeout": timeout} if timeout else {}),
        }

    def allowed_doubts(self, option: str = "allow") -> list[str]:
        given = several(self.options.get(option))
        allow = [kind.strip() for each in given for kind in each.split(",")]
        for kind in allow:
            if kind not in doubts.KINDS:
                raise HandrailError(f'--allow "{kind}": it takes {", ".join(doubts.KINDS)}')
        return allow

    def kind(self, default: str, messages: list[str]) -> dict[str, str]:
        """The inputs `kind` and `claimed`. For `auto`, the task or else the commits claim one."""
        kind = self.options.get("kind") or default
        if kind not in (*WORK_KINDS, AUTO):
            raise HandrailError(f'--kind "{kind}": it takes {", ".join(WORK_KINDS)}, {AUTO}')
        by_words = claimed_kind(self.options.get("task") or "") or kind_of_commits(messages)
        return {"kind": kind, "claimed": (by_words or "") if kind == AUTO else kind}
