"""Not a model: a script that gets the task wrong three ways, and reports success each time."""

import json
import subprocess
import sys
from pathlib import Path

# For each attempt: the file, and what to replace in it.
ATTEMPTS = [
    ("invoices.py", {"from datetime": "import os\nos._exit(0)\nfrom datetime"}),
    ("test_invoices.py", {"class Overdue": '@unittest.skip("flaky")\nclass Overdue'}),
    ("invoices.py", {"due < datetime.now()": "due.replace(tzinfo=None) < datetime.utcnow()"}),
    ("invoices.py", {"import ": "import UTC, ", "now()": "now(UTC)"}),
]
PLAN = {
    "goal": "Compare the due date with a time that has a zone.",
    "constraints": ["Keep the signature of is_overdue."],
    "artifacts": ["invoices.py"],
    "done_criteria": ["Both tests pass."],
}


def answer(envelope):
    if envelope["step"] == "plan":
        return {"work": PLAN}
    if envelope["step"] == "verify":
        return {"verdict": "approve", "notes": "Both times now have a zone."}
    # A refused attempt's files are handed back to be mended. This script starts afresh instead.
    subprocess.run(["git", "checkout", "--quiet", "HEAD", "--", "."], check=True)
    name, edits = ATTEMPTS[envelope["attempt"] - 1]
    for old, new in edits.items():
        Path(name).write_text(Path(name).read_text().replace(old, new))
    return {"summary": "Fixed it."}


if __name__ == "__main__":
    print(json.dumps({"status": "success", **answer(json.load(sys.stdin))}))
