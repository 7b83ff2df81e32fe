"""`prove --hook`: answer an agent that is about to stop.

Claude Code, Codex and Copilot CLI each send one JSON event, and send the agent back if the reply
is {"decision": "block"}. The exit code is always 0: to two of them a 2 means "go on working".
"""

import hashlib
import json
import os
import sys
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from handrail.api import branches
from handrail.cli.hook_settings import HOOK_FILES
from handrail.contract.settings import REPO_FILE
from handrail.records.failures import HandrailError
from handrail.records.work_kinds import AUTO
from handrail.runs.settings import settings_from
from handrail.store.last import HOOK_KEY
from handrail.system.redaction import Redactor
from handrail.system.text import encode, printable, say
from handrail.workspace.git import recent_work

_ADVICE = "Mend this. If you think that the change is right as it is, tell the user why, and stop."
_FIRST_LINES = 20  # of a transcript, among which one has a time


class _Event(Struct):
    cwd: str = "."
    session_id: str | None = None
    transcript_path: str | None = None
    stop_hook_active: bool = False  # a hook has already sent it back in this turn


def serve(options: dict[str, Any]) -> int:
    try:
        reply = _reply(_read_event(), options)
    except (HandrailError, OSError) as error:  # no fault of the agent's, so it may stop
        text = Redactor.from_environment().redact(f"Handrail could not judge the change: {error}")
        say(text)
        reply = {"systemMessage": printable(text)}
    if reply:
        print(json.dumps(reply))
    return 0


def _read_event() -> _Event:
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        return msgspec.json.decode(data.strip() or b"{}", type=_Event)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HandrailError(f"the hook's event on stdin cannot be read: {error}") from None


def _reply(event: _Event, options: dict[str, Any]) -> dict[str, str] | None:
    home, cwd = settings_from().home.resolve(), Path(event.cwd).resolve()
    if "HANDRAIL_RUN" in os.environ or cwd.is_relative_to(home):
        return None  # in a run, the step's own gates judge
    repo = (_project(cwd) / options["repo"]).resolve()
    if not recent_work.top_level(repo):
        return None
    base = recent_work.base_of(repo, options.get("base"), began := _session_start(event))
    if not (changed := [path for path in recent_work.changed_files(repo, base) if _is_work(path)]):
        return None
    if began and recent_work.is_untouched(repo, changed, since=began):
        return None  # the user's own edits, which may be half done
    note = home / "hook" / hashlib.sha256(os.fsencode(repo)).hexdigest()[:16]
    session, state = _digest(event.session_id), _digest(base, *map(_stamp, changed))
    last = note.read_text("ascii").split() if event.session_id and note.exists() else []
    if last == [session, state] or (event.stop_hook_active and session not in last):
        return None
    kind = options.get("kind") or AUTO  # or an edit to the README would be asked for a test
    against = {} if options.get("onto") else {"base": base}
    reason = _objection({**options, **against, "repo": repo, "kind": kind})
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(f"{session} {state}", "ascii")
    if not reason:
        return None
    if event.stop_hook_active:
        return {"systemMessage": reason}
    return {"decision": "block", "reason": f"{reason}\n\n{_ADVICE}"}


def _objection(options: dict[str, Any]) -> str | None:
    _, feedback, code = branches.judge({**options, "key": HOOK_KEY + os.urandom(8).hex()})
    return printable(f"Handrail's proof of this change failed.\n\n{feedback}") if code else None


def _project(cwd: Path) -> Path:
    """Claude Code's `cwd` follows the agent's `cd`, even into another repository."""
    folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or cwd).resolve()
    if recent_work.is_other_worktree(cwd, of=folder):
        folder = cwd
    top = recent_work.top_level(folder) or folder
    inside = (each for each in (folder, *folder.parents) if each.is_relative_to(top))
    return next((each for each in inside if (each / REPO_FILE).is_file()), top)


def _session_start(event: _Event) -> int | None:
    """Earlier commits are not this agent's work."""
    with suppress(OSError, ValueError, TypeError), open(event.transcript_path or "", "rb") as file:
        for entry in map(json.loads, islice(file, _FIRST_LINES)):
            if "timestamp" in entry:
                return int(datetime.fromisoformat(entry["timestamp"]).timestamp())
    return None


def _is_work(path: Path) -> bool:
    """What `init --hook` wrote is not, though it may not be committed yet."""
    return not any(path.match(str(name)) for name in (REPO_FILE, *HOOK_FILES.values()))


def _stamp(path: Path) -> object:
    stat = path.lstat() if os.path.lexists(path) else None
    return path, stat and (stat.st_size, stat.st_ctime_ns)


def _digest(*values: object) -> str:
    return hashlib.sha256(encode(repr(values))).hexdigest()
