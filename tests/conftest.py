"""Each test has a home of its own, and every run that it makes is replayed afterwards."""

import os
import threading
from contextlib import closing

import pytest
from support.harness import Project

from handrail.runs.settings import settings_from
from handrail.store.sqlite import SqliteStore
from handrail.testing.replay import replay
from handrail.ui.server import Server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


def _replay_all(home):
    with closing(SqliteStore(home)) as store:
        for row in store.runs():
            assert replay(store, row.id) is None, f"run {row.id} in {home}"


@pytest.fixture(scope="session")
def replayed_homes(tmp_path_factory):
    """At the end, the homes that tests and wider fixtures made for themselves are replayed too."""
    yield (done := set())
    for store in tmp_path_factory.getbasetemp().rglob("handrail.db"):
        if store.parent not in done:
            _replay_all(store.parent)


@pytest.fixture(autouse=True)
def handrail_home(tmp_path_factory, monkeypatch, request, replayed_homes):
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(("HANDRAIL_", "OTEL_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HANDRAIL_HOME", str(home))
    monkeypatch.chdir(os.curdir)  # so that it is put back
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home.with_name(f"{home.name}-config")))
    yield home
    replayed_homes.add(home)
    if (home / "handrail.db").exists() and not request.node.get_closest_marker("damages_store"):
        _replay_all(home)


@pytest.fixture
def project(tmp_path, handrail_home, monkeypatch):
    with closing(Project(tmp_path, handrail_home)) as project:
        monkeypatch.chdir(project.repo)
        yield project


@pytest.fixture
def site(handrail_home):
    """The address of a real server, in this process."""
    with closing(SqliteStore(handrail_home)) as store, Server(settings_from(), store, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.url
        server.shutdown()
