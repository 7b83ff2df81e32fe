"""Stores that earlier versions wrote must still open, replay and go on. See make_fixtures.py."""

import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from runs.helpers import lines
from support.harness import handrail

from handrail.store.base import FORMAT
from handrail.store.sqlite import SqliteStore
from handrail.testing.replay import replay

STORES = Path(__file__).parents[1] / "fixtures/stores"
WAYS_ON = {  # the commands that finish each run, and all the work that is left for them
    "succeeded": (["resume"], []),
    "needs_input": (["answer true"], ["ship"]),
    "paused": (["resume --budget calls=3", "answer true"], ["b-good", "charge", "ship"]),
    "cancelled": (["retry", "answer true"], ["ship"]),
    "failed": (["retry"], ["ship"]),
    "interrupted": (["resume", "answer true"], ["b-bad", "b-good", "charge", "ship"]),
}


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
@pytest.mark.parametrize("status", WAYS_ON)
def test_a_stored_run_is_read_replayed_and_finished(project, monkeypatch, format, status):
    folder, notes = STORES / f"format-{format}", project.folder / "notes"
    with tarfile.open(folder / "home.tar.gz") as archive:
        archive.extractall(project.home, filter="data")
    log = [json.loads(line) for line in lines(folder / f"{status}.jsonl")]
    run, (commands, left) = log[0]["run"], WAYS_ON[status]

    assert handrail("show", run, "--json").json["status"] == status
    for then, now in zip(log, project.events(run), strict=True):
        assert then.items() <= now.items()
    with closing(SqliteStore(project.home)) as store:
        assert replay(store, run) is None

    monkeypatch.setenv("NOTES", str(notes))
    for verb, *more in map(str.split, commands):
        ran = handrail(verb, run, *more, "--json")
    assert (ran.code, ran.json["outputs"], ran.json["state"]) == (0, {"ship": True}, {"merged": 1})
    added = [line for line in handrail("diff", run).out.splitlines() if line[1:].isalpha()]
    assert (lines(notes), added) == (left, ["+good", "+good", "+shipped"])
