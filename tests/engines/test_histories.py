"""A worker must be able to take over the workflows that an older one left open.

histories/ holds real ones, from `temporal workflow show --output json`. Add to them; never edit.
"""

import asyncio
from pathlib import Path

from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from handrail.engines.temporal.workflows import WORKFLOWS


def test_recorded_histories_replay():
    paths = sorted(Path(__file__).with_name("histories").glob("*.json"))
    replayer = Replayer(
        workflows=WORKFLOWS,
        workflow_runner=UnsandboxedWorkflowRunner(),
        build_id="test",
    )
    assert len(paths) >= 3
    for path in paths:
        history = WorkflowHistory.from_json(path.stem, path.read_text())
        assert asyncio.run(replayer.replay_workflow(history)).replay_failure is None
