"""Making a person's patch into a change that a step's gates can judge."""

import os
import threading
from pathlib import Path

from handrail.contract.model import AgentWork, step_at
from handrail.contract.problems import suggest
from handrail.effects.changes import examine
from handrail.effects.context import RunContext, redacted_texts
from handrail.records import limits
from handrail.records.address import Address
from handrail.records.failures import HandrailError
from handrail.records.inputs import PersonsPatch
from handrail.report.model.view import RunView
from handrail.store.base import Evidence
from handrail.workspace.git.patches import apply_patch


def persons_patch(
    context: RunContext, view: RunView, file: Path, step: str | None
) -> tuple[PersonsPatch, Evidence]:
    """The patch is against the step's checkpoint, as `diff --step` prints one."""
    address, checkpoint = _failed_step(context, view, step)
    patch = _read(file)
    context.settings.scratch(view.id).mkdir(mode=0o700, parents=True, exist_ok=True)
    with context.workdir(checkpoint, "patch", threading.Event(), supplies=False) as workdir:
        assert workdir.checkout
        try:
            apply_patch(workdir.checkout.path, patch)
        except HandrailError as error:
            start = f"handrail diff {view.id} --step {address}"
            raise HandrailError(f"{file}: {error}; it must be like that of: {start}") from None
        tree = workdir.checkout.freeze()
        change, text = examine(context, address, checkpoint, tree, context.redactor)
    if not change:
        raise HandrailError(f"{file}: the patch changes nothing")
    id = f"{address}#patch-{os.urandom(4).hex()}"
    return PersonsPatch(address, change, id), {id: redacted_texts(context.redactor, patch=text)}


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            patch = opened.read(limits.DIFF_BYTES + 1)
    except OSError as error:
        raise HandrailError(f"{file}: cannot read it: {error.strerror}") from None
    if len(patch) > limits.DIFF_BYTES:
        raise HandrailError(
            f"{file}: larger than the limit of {limits.DIFF_BYTES // limits.MIB} MiB"
        )
    return patch


def _failed_step(context: RunContext, view: RunView, named: str | None) -> tuple[str, str]:
    """The address of an agent step that a `retry` will try again, and its checkpoint."""
    failed = {
        address: letter.checkpoint
        for address, letter in view.dead_letters.items()
        if letter.checkpoint
        and (step := step_at(context.workflow, Address.parse(address)))
        and isinstance(step.work, AgentWork)
    }
    if not failed:
        raise HandrailError(f"run {view.id} has no failed agent step that works on files")
    if named is None and len(failed) > 1:
        raise HandrailError(f"several steps failed; choose one with --step: {', '.join(failed)}")
    address = named or next(iter(failed))
    if address not in failed:
        raise HandrailError(f'"{address}" is no failed agent step; {suggest(address, failed)}')
    return address, failed[address]
