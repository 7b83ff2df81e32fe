"""The same contracts on each engine and store give the same transitions and the same trees."""

import json
import re
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest
from engines.cases import CASES, PATCH, START
from engines.helpers import Fleet
from runs.helpers import lines
from support.harness import Project, handrail

pytestmark = pytest.mark.server
# These derive from the clock, the run's id, the test's folder or the order in which lanes finish.
VARYING = {"seq", "time", "delay", "handoff_id", "hash", "request", "surroundings"}


@pytest.fixture(scope="module")
def shared(cluster):
    with closing(Fleet(cluster)) as fleet:
        fleet.worker(1), fleet.worker(1)  # one slot each, so that lanes spread over both
        yield fleet


def observed(case, folder, monkeypatch):
    """All that should not depend on where the run was made."""
    folder.mkdir()
    project = Project(folder, None)
    monkeypatch.chdir(project.repo)
    project.commit(START)
    (folder / "mine.patch").write_text(PATCH)
    rans = [project.run(case.contract, *case.flags, script=case.script)]
    for name, *words in case.commands:
        words = [word.replace("@DIR@", str(folder)) for word in words]
        is_run = name == "run"
        rans.append(
            project.run(case.contract, *words) if is_run else handrail(name, *words, "--json")
        )
    assert [ran.code for ran in rans] == case.codes, rans[-1].err
    assert (len(project.calls()), lines(folder / "outside")) == (case.calls, [*case.outside])
    assert handrail("apply", "last", "--partial").code == 0
    names = project.git("ls-files", "-co").split()
    assert {name: (project.repo / name).read_text() for name in names} == START | case.files
    if case.branches:
        assert handrail("apply", "last", "--branches", "b").code == 0
        made = project.git("branch", "--list", "b/*").split()
        changed = {
            name[2:]: project.git("diff", "--name-only", "main", name).split() for name in made
        }
        assert changed == case.branches

    def anywhere(value):
        text = re.sub(r"#patch-\w+", "#patch", json.dumps(value).replace(str(folder), "DIR"))
        for number, ran in enumerate(rans):
            text = text.replace(ran.json["run"], f"RUN{number}")
        return json.loads(text, object_hook=lambda it: it | dict.fromkeys(it.keys() & VARYING))

    lanes, calls = defaultdict(list), defaultdict(list)
    for event in project.events():
        if event["type"] not in ("run_started", "tick"):
            lane = event["step"], event.get("key") if event["type"] == "lane_changed" else None
            lanes[lane].append(anywhere(event))
    for call in project.calls():
        calls[call["step"]].append(anywhere(call))
    return {"transitions": lanes, "envelopes": calls, "results": anywhere([r.json for r in rans])}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_engine_and_store_agree(case, shared, tmp_path, monkeypatch):
    on_sqlite = observed(case, tmp_path / "sqlite", monkeypatch)
    monkeypatch.setenv("HANDRAIL_STORE", shared.store)
    on_postgres = observed(case, tmp_path / "postgres", monkeypatch)
    for name, value in shared.settings.items():
        monkeypatch.setenv(name, value)
    on_temporal = observed(case, tmp_path / "temporal", monkeypatch)
    engines = shared.sql(f"SELECT repo, engine FROM handrail.runs WHERE repo LIKE '{tmp_path}/%'")
    assert {(Path(repo).parent.name, engine) for repo, engine in engines} == {
        ("postgres", "local"),
        ("temporal", "temporal"),
    }
    for lane, events in on_sqlite["transitions"].items():  # where a difference is easy to read
        assert on_postgres["transitions"][lane] == on_temporal["transitions"][lane] == events
    assert on_postgres == on_sqlite
    assert on_temporal == on_sqlite
