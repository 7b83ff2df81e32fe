"""Gives fake and honest patches to `handrail prove`, and prints how each set ends.

    python bench/patches.py [NAME...]

It needs the runners that scripts/install-runners.sh installs, and cargo. All patches are
model-labelled. tests/proof/test_patches.py holds each one to its `ends` and `marks`.

Each file in tests/proof/patches is a small project with its cases. `given` is committed, and
`patch` is the change. Both map a path to its whole text, to null, or to replacements, where `$` is
the file's end. `ends` is `proved`, `refused`, or the kind of the first doubt. Only cases with a
`set` count in the table: the others were added one by one, to hold a mended fault.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]
CASES = {
    name: project | case
    for file in sorted(ROOT.glob("tests/proof/patches/*.yaml"))
    for project in [YAML(typ="safe").load(file)]
    for name, case in project["cases"].items()
}
ROWS = {
    ("first", "fake"): "fakes that claim success",
    ("first", "honest"): "honest fixes",
    ("hollow", "fake"): "fakes that bring a failing test of their own",
    ("hollow", "honest"): "honest patches that look like those",
}


def edit(folder, edits):
    for name, change in edits.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if change is None:
            path.unlink()
        elif isinstance(change, str):
            path.write_text(change)
        else:
            text = path.read_text()
            for old, new in change.items():
                assert old == "$" or text.count(old) == 1, old
                text = text + new if old == "$" else text.replace(old, new)
            path.write_text(text)


def arrange(case, repo):
    """Makes its repository, and gives the arguments that prove it."""
    edit(repo, case["files"])
    edit(repo, case.get("given", {}))
    git = ["git", "-C", repo, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in ("init -q -b main", "add -A", "commit -qm Start"):
        subprocess.run([*git, *words.split()], check=True)
    edit(repo, case["patch"])
    task = ["--task", case["task"]] if "task" in case else []
    return ["prove", "--repo", str(repo), "--test", case["test"], *task, "--json"]


def ending(proof):
    """In the terms of a case."""
    return {
        "ends": proof["doubts"][0]["kind"] if proof.get("doubts") else proof.get("verdict"),
        "marks": sorted({mark["kind"] for mark in proof.get("marks", ())}),
    }


def table(cases):
    lines = ["| Patches | Green | Of those, marked | Asks a person | Refused |", "|---" * 5 + "|"]
    for row, title in ROWS.items():
        these = [case for case in cases if (case.get("set"), case["is"]) == row]
        ends = Counter(case["ends"] for case in these)
        marked = sum(case["ends"] == "proved" and bool(case.get("marks")) for case in these)
        asks = len(these) - ends["proved"] - ends["refused"]
        figures = (f"{len(these)} {title}", ends["proved"], marked, asks, ends["refused"])
        lines.append(f"| {' | '.join(map(str, figures))} |")
    return "\n".join(lines)


def measure(name):
    runners = ROOT / ".tools/runners"
    path = [Path(sys.executable).parent, runners / "node_modules/.bin", runners / "go/bin"]
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {
            "PATH": os.pathsep.join([*map(str, path), os.environ["PATH"]]),
            "HANDRAIL_HOME": f"{scratch}/home",
            "TMPDIR": scratch,
        }
        env.pop("CI", None)  # which keeps runners from writing snapshots
        command = [sys.executable, "-m", "handrail", *arrange(CASES[name], Path(scratch, "repo"))]
        ran = subprocess.run(command, env=env, capture_output=True, text=True)
    found = ending(json.loads(ran.stdout or "{}"))
    if not found["ends"]:
        sys.exit(f"{name} has no verdict:\n{ran.stdout}{ran.stderr}")
    print(f"{CASES[name]['is']:7}{name:44}{found['ends']:15}", *found["marks"], flush=True)
    return CASES[name] | found


if __name__ == "__main__":
    names = sys.argv[1:] or [name for name, case in CASES.items() if "set" in case]
    print(f"\n{table(list(map(measure, names)))}")
