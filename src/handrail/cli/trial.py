"""Trying a repository's test command as a gate would run it, for `doctor`. No model is called."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from handrail.contract.settings import REPO_FILE, load_with_settings, repo_settings
from handrail.engines.options import Options
from handrail.records.events import AttemptFinished, Blocked
from handrail.records.failures import Failure
from handrail.records.settings import Settings
from handrail.runs.driver import drive
from handrail.runs.start import create_run
from handrail.store import open_store
from handrail.system.text import one_line, say

_LAST_LINES = 3
_GATE = {"name": "tests", "run": ["sh", "-c", "{{ inputs.test }}"]}
_CONTRACT = {
    "name": "doctor",
    "inputs": {"test": "string"},
    "workspace": {"copy": "auto"},
    "steps": {"trial": {"run": "true", "retries": 0, "done": [_GATE]}},
}


class Trial(NamedTuple):
    status: str  # ok, missing or broken
    problem: str | None = None
    fix: str | None = None


def try_tests(repo: Path) -> Trial | None:
    """None outside a repository. The run is in a home of its own, so it leaves no trace."""
    team = repo_settings(repo)
    if not team.test:
        fix = f"run `handrail init`, or put `test: COMMAND` in {REPO_FILE}"
        return Trial("missing", fix=fix) if (repo / ".git").exists() else None
    say(f"Trying `{one_line(team.test)}` in a checkout...")
    workflow = load_with_settings(_CONTRACT, repo=team)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        settings = Settings(Path(home))
        with closing(open_store(settings)) as store:
            run = create_run(settings, store, workflow, given={}, repo=repo)
            drive(settings, store, run, Options())
            events = [entry.event for entry in store.entries(run)]
    causes = [e.failure for e in events if isinstance(e, AttemptFinished | Blocked) and e.failure]
    return _broken(team.test, causes[-1]) if causes else Trial("ok")


def _broken(test: str, cause: Failure) -> Trial:
    what = f"`{test}` fails in a checkout" if cause.code == "gate_failed" else cause.message
    last = [line.strip() for line in (cause.detail or "").splitlines() if line.strip()]
    problem = f"{what}: {' | '.join(last[-_LAST_LINES:])}" if last else what
    return Trial("broken", problem, cause.hint)
