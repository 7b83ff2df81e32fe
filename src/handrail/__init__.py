"""Run coding agents under written contracts. The names in `__all__` are the whole library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handrail.api.functions import (
        answer,
        apply,
        cancel,
        diff,
        land,
        load,
        prove,
        rerun,
        resume,
        retry,
        revise,
        run,
        run_async,
        show,
    )
    from handrail.contract.model import Workflow
    from handrail.contract.problems import ContractError
    from handrail.records.failures import HandrailError
    from handrail.records.proof import Proof
    from handrail.records.revisions import Landing
    from handrail.report.model.result import Result

__all__ = [
    "ContractError",
    "HandrailError",
    "Landing",
    "Proof",
    "Result",
    "Workflow",
    "answer",
    "apply",
    "cancel",
    "diff",
    "land",
    "load",
    "prove",
    "rerun",
    "resume",
    "retry",
    "revise",
    "run",
    "run_async",
    "show",
]
_MODULES = {
    "ContractError": "contract.problems",
    "HandrailError": "records.failures",
    "Landing": "records.revisions",
    "Proof": "records.proof",
    "Result": "report.model.result",
    "Workflow": "contract.model",
}


def __getattr__(name: str) -> Any:
    """Lazily, so that a command pays only for what it uses."""
    if name not in __all__:
        raise AttributeError(f"module 'handrail' has no attribute {name!r}")
    return getattr(import_module(f"handrail.{_MODULES.get(name, 'api.functions')}"), name)
