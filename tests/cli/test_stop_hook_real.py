"""The hook that `init --hook` adds, under each real program, run as a user would run it."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from support.harness import COMMAND, handrail
from support.real_agents import bare_environment, real_agent

pytestmark = pytest.mark.real_cli

# Each trusts the scratch repository, as a user does when first asked.
ARGUMENTS = {
    "claude": ["-p", "Work", "--allowedTools", "Bash"],
    "codex": [
        "exec",
        "--trust",
        "--dangerously-bypass-hook-trust",
        "-s",
        "workspace-write",
        "Work",
    ],
    "copilot": ["-p", "Work", "--trust-folder", "--allow-all-tools", "--model", "gpt-4o"],
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_agent_is_sent_back_once_with_the_reason(project, name):
    test = "test: grep -q 2 value.txt || ! echo it is not two\n"
    project.commit({"value.txt": "1\n", "sub/other.txt": "", ".handrail/settings.yaml": test})
    assert handrail("init", "--hook", name).code == 0
    env = bare_environment(project.folder) | {"HANDRAIL_HOME": str(project.home)}
    program = Path(env["PATH"], "handrail")
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    done = {"text": "Done."}
    still_wrong = {"shell": f"echo 44 > {project.repo}/value.txt"}
    script = [{"shell": "echo 3 > value.txt; cd sub"}, done, still_wrong, done]
    with real_agent(name, project.folder, script) as agent:
        ran = subprocess.run(
            [agent.entry["run"], *ARGUMENTS[name]],
            cwd=project.repo,
            env=env | agent.entry["env"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=240,
        )
    assert ran.returncode == 0, ran.stderr
    told = ["it is not two" in json.dumps(body) for body in agent.requests]
    assert told == [False, False, True, True], ran.stderr
    assert len(handrail("runs", "--json").json) == 2
