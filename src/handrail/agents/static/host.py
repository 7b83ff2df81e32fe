"""The static agent's process: choose files within bounds, check them, and rank what is found."""

import json
import signal
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from handrail.agents.static.checks import Checker, Smell
from handrail.agents.static.source_files import (
    MEASURED,
    is_code,
    is_machine_made,
    is_script,
    is_supporting,
    join,
    origin,
    walk,
)
from handrail.records.limits import MIB
from handrail.system.text import file_text, storable

FILE_BYTES = MIB // 2
FILE_CPU_SECONDS = 10
SCOPE_BYTES = 16 * MIB
SCOPE_FILES = 5_000
UNLISTED = 2_000


def analyse(checkout: Path, scope: str, other_scopes: list[str]) -> dict[str, Any]:
    root = checkout / scope
    if not root.is_dir() or not root.resolve().is_relative_to(checkout.resolve()):
        return _answer("failed", f"{scope} is not a folder in the checkout.", [], [])
    prefix = "" if scope == "." else f"{scope}/"
    nested = {other.removeprefix(prefix) for other in other_scopes if other.startswith(prefix)}
    every = (name for _, files in walk(root, nested) for name in files)
    code = [name for name in every if is_code(name) or is_script(root, name)]
    code = [name for name in code if not (root / name).is_symlink() and (root / name).is_file()]
    names = [name for name in code if not origin(name)]
    own = [name for name in names if not is_supporting(name)] or names
    left_out = Counter({"tests, examples or build settings": len(names) - len(own)})
    left_out["vendored or built"] = len(code) - len(names)
    missed: Counter[str] = Counter()
    checker, read = Checker(), list[str]()
    size = unmeasured = 0
    for name in own:
        with (root / name).open("rb") as file:
            content = file.read(FILE_BYTES + 1)
        text = file_text(content)
        if is_machine_made(content):
            left_out["generated, minified or binary"] += 1
        elif len(content) > FILE_BYTES:
            missed[f"over {FILE_BYTES // 1024} KiB"] += 1
        elif size > SCOPE_BYTES or len(read) >= SCOPE_FILES:
            missed["past the limit for one scope"] += 1
        elif _checked(checker, join(scope, name), text):
            read.append(join(scope, name))
            size += len(content)
            unmeasured += not MEASURED.fullmatch(name)
        else:
            missed["not parsed"] += 1
    found = checker.findings()
    shown = _best(found)
    summary = (
        f"Static analysis, with no model. Files: {len(read)}; lines of code: {checker.lines};"
        f" functions: {checker.functions}; findings: {len(found)}; shown: {len(shown)}."
    )
    if skipped := [f"{count} {why}" for why, count in (missed + left_out).items()]:
        summary += f" Files left out: {'; '.join(skipped)}."
    if unmeasured:
        summary += f" Only searched for notes: {unmeasured} in a language that is not analysed."
    is_whole = not missed and (not unmeasured or len(read) > 2 * unmeasured)
    rest = sorted((f for f in found if f not in shown), key=lambda f: -f.weight)
    answer = _answer("success" if is_whole else "partial", summary, shown, read)
    return answer | {"unlisted": _findings(rest[:UNLISTED])}


def _checked(checker: Checker, path: str, text: str) -> bool:
    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, FILE_CPU_SECONDS)
    try:
        checker.add(path, text)
    except Exception as error:  # lizard's readers raise whatever odd input leads them to
        print(f"{path!r}: {error!r}", file=sys.stderr)
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def _best(found: list[Smell]) -> list[Smell]:
    """Three of each kind. A check that was heard counts for half, and a function speaks once."""
    shown: list[Smell] = []
    for kind in ("risk", "quick_win"):
        for _ in range(3):
            heard = Counter(finding.check for finding in shown)
            taken = {(finding.path, finding.about) for finding in shown}
            rest = [f for f in found if f.kind == kind and (f.path, f.about) not in taken]
            if rest:
                shown.append(max(rest, key=lambda f: f.weight / 2 ** heard[f.check]))
    return shown


def _answer(status: str, summary: str, shown: list[Smell], read: list[str]) -> dict[str, Any]:
    answer = {"status": status, "summary": summary, "findings": _findings(shown)}
    return answer | {"files_read": read, "files_modified": []}


def _findings(smells: list[Smell]) -> list[dict[str, Any]]:
    return [
        {"kind": f.kind, "text": f.text, "path": f.path, "line": f.line, "work": f.work}
        for f in smells
    ]


def main() -> None:
    envelope = json.load(sys.stdin.buffer)
    item = envelope["input"].get("folder") or envelope["item"]
    scopes = envelope["input"].get("scopes")
    scope = join(".", item) if isinstance(item, str) else "."
    others = [str(other) for other in scopes] if isinstance(scopes, list) else []
    if envelope["input"].get("task"):
        answer = _answer("failed", "The static agent has no model, so it takes no task.", [], [])
    else:
        answer = analyse(Path.cwd(), scope, others)
    if "unlisted" not in envelope["output_schema"].get("properties", {}):
        answer.pop("unlisted", None)  # a step refuses a field that it did not ask for
    sys.stdout.buffer.write(storable(json.dumps(answer, ensure_ascii=False)).encode())


if __name__ == "__main__":
    main()
