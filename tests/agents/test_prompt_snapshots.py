"""The built-ins' prompts, as a model gets them, so that a change to one is seen in review.

To accept a change:  UPDATE_SNAPSHOTS=1 pytest tests/agents/test_prompt_snapshots.py
"""

import json
import os
from pathlib import Path

import pytest
from support.harness import handrail

from handrail.agents.base import AgentResult
from handrail.agents.claude import session as claude
from handrail.agents.codex import session as codex

SNAPSHOTS = Path(__file__).parents[1] / "fixtures" / "prompts"
OLD = "from datetime import datetime\n\nNOW = datetime.utcnow()\n"
NEW = "from datetime import UTC, datetime\n\nNOW = datetime.now(UTC)\n"
PLAN = {
    "goal": "Use an aware time.",
    "constraints": ["Keep the name NOW."],
    "artifacts": ["app/clock.py"],
    "done_criteria": ["NOW has a time zone."],
}
# Each role's calls in order: what it writes to app/clock.py, and its answer. The last one repeats.
CALLS = {
    "planner": [(None, {"work": PLAN})],
    "implementer": [("NOW = 0\n", {"summary": "Took the old call out."}), (NEW, {})],
    "verifier": [(None, {"verdict": "approve", "notes": "Right."})],
    "migrator": [(OLD + "THEN = datetime.utcnow()\n", {"summary": "Added one."}), (NEW, {})],
    "reviewer": [(None, {"findings": []})],
    "auditor": [(None, {"summary": "Sound.", "findings": [], "files_read": ["app/clock.py"]})],
}
ARGUMENTS = {
    "fix": ["run", "fix", "-i", "task=NOW has no time zone.", "-i", "test=grep UTC app/clock.py"],
    "migrate": ["run", "migrate", "-i", "packages=[app]", "-i", 'test=test -d "$PACKAGE"'],
    "review": ["run", "review", "-i", "base=base"],
    "audit": ["audit", "--scope", "app"],
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_prompts_are_as_committed(project, monkeypatch, name):
    project.commit({"README": "A clock.\n"})
    project.git("branch", "base")
    project.commit({"app/clock.py": OLD})
    prompts = {}

    def call(request):
        envelope, calls = request.envelope, CALLS[request.envelope.to_agent]
        text, answer = calls[min(envelope.attempt, len(calls)) - 1]
        provider = codex if name in ("migrate", "audit") else claude  # so that both are shown
        prompt = provider.prompt(request).replace(str(request.scratch), "/SCRATCH")
        prompts[f"{envelope.step}, attempt {envelope.attempt}"] = prompt
        if text:
            (request.checkout / "app/clock.py").write_text(text)
        return AgentResult(json.dumps({"status": "success", "files_modified": None} | answer))

    monkeypatch.setattr("handrail.agents.command.call", call)
    monkeypatch.chdir(project.repo)
    ran = handrail(*ARGUMENTS[name], "--agent", "command:true")
    assert ran.code == 0, ran.err
    shown = "\n".join(f"{'=' * 20} {call}\n\n{prompts[call]}" for call in sorted(prompts))
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(shown, encoding="utf-8")
    assert shown == snapshot.read_text(encoding="utf-8")
