"""A `command` agent that follows a script, and notes each envelope beside it.

The script maps a step's address (or a glob of it) to its calls in order; the last one repeats.
A call may have: sh (run first), write {path: text or None}, answer (an object, or raw text), exit.
"""

import fcntl
import json
import os
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

folder, envelope = Path(sys.argv[1]), json.load(sys.stdin)
step, script = envelope["step"], json.loads((folder / "script.json").read_text())
with (folder / "calls.jsonl").open("a+") as log:
    fcntl.flock(log, fcntl.LOCK_EX)
    log.seek(0)
    earlier = sum(json.loads(line)["step"] == step for line in log)
    log.write(json.dumps(envelope) + "\n")
globbed = (calls for glob, calls in script.items() if fnmatchcase(step, glob))
calls = script.get(step) or next(globbed, [{}])
call = calls[min(earlier, len(calls) - 1)]
if "sh" in call:
    env = {**os.environ, "ITEM": str(envelope["item"])}
    subprocess.run(call["sh"], shell=True, stdout=sys.stderr, env=env, check=True)
for name, text in call.get("write", {}).items():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).unlink(missing_ok=True) if text is None else Path(name).write_text(text)
answer = call.get("answer", {})
print(answer if isinstance(answer, str) else json.dumps({"status": "success", **answer}))
sys.exit(call.get("exit", 0))
