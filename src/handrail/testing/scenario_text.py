"""A recorded run as the text of a scenario file."""

import os
import re
from pathlib import Path
from typing import Any

from handrail.records import limits
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.failures import HandrailError
from handrail.runs.reuse import ran_todays_built_in
from handrail.system.patches import files_of
from handrail.system.text import decode, is_utf8, say
from handrail.testing.script_from_log import Recording, Script, broke_its_role, error_words
from handrail.testing.yaml_text import yaml_text
from handrail.workspace import Workspace

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_FEW_FILES, _FEW_BYTES = 50, 100_000  # a repository this small is written into the scenario
_PLAIN_FILE = re.compile(r"diff --git a/(.+) b/\1\n(?:new file mode 100644|index \S+ 100)")
_ORDER = ("tools", "write", "patch", "answer", "exit", "stdout", "stderr", "fault")


def scenario_text(recording: Recording, folder: Path) -> str:
    """Its paths are relative to `folder`."""
    view, start = recording.view, recording.view.start
    for script, before, after in recording.changes:
        script |= edits(recording, before, after, "write", whole=broke_its_role(script))
    script = {
        step: [{k: each[k] for k in (*_ORDER, *each) if k in each} for each in attempts]
        for step, attempts in recording.script.items()
    }
    expect: dict[str, Any] = {"status": view.status, "error": error_words(view.announced.error)}
    for key, values in (("state", view.state), ("outputs", view.announced.outputs)):
        expect[key] = {name: value for name, value in values.items() if view.id not in str(value)}
    expect["steps"] = {step.id: view.status_of(step) for step in view.ordered_steps()}
    if start.snapshot and view.tree:
        expect["changed"] = sorted(
            recording.workspace.diff(start.snapshot.tree, view.tree)[0].paths
        )
    scenario = {"inputs": start.inputs, "script": script, "then": recording.then}
    file = {
        "contract": _contract(recording, folder),
        "agent": start.agent and re.sub("(?s)command:.*", "command:scripted", start.agent),
        **_starting_files(recording, folder),
        "scenarios": {f"run {view.id}": _filled(scenario) | {"expect": _filled(expect)}},
    }
    text = yaml_text(view.redactor.redact_data(_filled(file)))
    if len(text.encode()) > limits.DATA_FILE_BYTES:
        size = limits.DATA_FILE_BYTES // limits.MIB
        raise HandrailError(f"the scenario would be larger than the limit of {size} MiB")
    return text


def _filled(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value}


def _contract(recording: Recording, folder: Path) -> Any:
    start = recording.view.start
    if ran_todays_built_in(start):
        return f"{start.contract.name}@{start.contract.version}"
    if start.source and os.path.isabs(start.source) and os.path.isfile(start.source):
        return os.path.relpath(start.source, folder)
    return start.document  # no file holds it


def _starting_files(recording: Recording, folder: Path) -> Script:
    start, workspace = recording.view.start, recording.workspace
    if not (snapshot := start.snapshot):
        return {}
    names, repo = workspace.files(snapshot.tree), os.path.relpath(start.repo, folder)
    few = len(names) <= _FEW_FILES
    small = few and sum(map(len, workspace.read(snapshot.tree, names).values())) <= _FEW_BYTES
    if small and not start.document.get("workspace", {}).get("copy"):
        return edits(recording, _EMPTY_TREE, snapshot.tree, "files")
    if not snapshot.head:
        say(
            f"warning: {start.repo} had no commit, so the scenario starts from its files of the day"
        )
        return {"repo": repo}
    at_head = WorkspaceSpec(from_=snapshot.head)
    base = Workspace(recording.home, Path(start.repo), recording.view.id, at_head).snapshot().tree
    return {"repo": repo, "commit": snapshot.head} | edits(recording, base, snapshot.tree, "files")


def edits(recording: Recording, old: str, new: str, key: str, *, whole: bool = False) -> Script:
    """A patch, and whole files under `key`: those that are new, or that a mask would break."""
    workspace, find = recording.workspace, recording.view.redactor.find
    patch, paths = workspace.binary_patch(old, new), workspace.diff(old, new)[0].paths
    before, after = workspace.read(old, paths), workspace.read(new, paths)
    binaries = [data for data in (*before.values(), *after.values()) if b"\0" in data]
    hides_secret = any(find(data.decode("latin-1")) for data in binaries)
    files, kept, deletes = {}, [], not before.keys() <= after.keys()  # a folder may take its place
    for file in files_of(decode(patch)):
        binary, name = "binary" in file.notes, file.path
        content = decode(after[name]) if _PLAIN_FILE.match(file.text) and not binary else None
        as_a_whole = whole if name in before else not deletes
        if not is_utf8(file.text) or (binary and hides_secret):
            why = "a binary file holds a secret" if binary else "it is not UTF-8"
            say(f"warning: left out of the scenario, since {why}: {name}")
        elif content is not None and is_utf8(content) and (as_a_whole or find(file.text)):
            files[name] = content
        else:
            kept.append(file.text)
    return _filled({key: files, "patch": "".join(kept)})
