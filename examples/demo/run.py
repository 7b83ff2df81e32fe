"""The built-in `fix` contract on a two-file project, with a scripted agent in place of a model.

Only the agent is scripted. The commands, checkouts, gates and rollbacks are the real ones.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
INTRODUCTION = """\
The agent here is SCRIPTED: no model is called. It reports success four times, after it
(1) makes the tests exit 0, (2) skips them, (3) uses a deprecated call, (4) fixes the bug."""
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "HANDRAIL_ENGINE"} | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
    "HANDRAIL_AGENT": "command:" + shlex.join([sys.executable, str(HERE / "scripted_agent.py")]),
}


def handrail(project, *args):
    """Its progress goes straight to the terminal. Gives the lines of its result."""
    print(f"\n$ handrail {shlex.join(args)}", flush=True)
    command = [sys.executable, "-m", "handrail", *args]
    done = subprocess.run(command, cwd=project, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stdout or done.returncode)
    return done.stdout.splitlines()


def main():
    print(INTRODUCTION)
    with tempfile.TemporaryDirectory(prefix="handrail-demo-") as folder:
        project = shutil.copytree(HERE / "project", Path(folder, "invoices"))
        inputs = ["-i", "task=is_overdue raises TypeError", "-i", "test=python3 -m unittest"]
        print(verdict := handrail(project, "run", "fix", *inputs)[0])
        print("\n".join(handrail(project, "diff", "last")))
    run = verdict.split()[1]
    print(f"\nEach attempt's handoff, diff and verdict: handrail show {run} implement")


if __name__ == "__main__":
    main()
