"""One Temporal and one PostgreSQL for all. Each test has a database and a task queue of its own."""

import os
from contextlib import closing

import pytest
from engines.helpers import Fleet
from support.cluster import Cluster


@pytest.fixture(scope="package")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("TEMPORAL_", "OTEL_"))]:
            patch.delenv(name)
        with Cluster() as cluster:
            yield cluster


@pytest.fixture
def fleet(cluster, project, monkeypatch):
    """With no worker yet. Every command of the test gets its settings."""
    with closing(Fleet(cluster)) as fleet:
        for name, value in fleet.settings.items():
            monkeypatch.setenv(name, value)
        yield fleet


@pytest.fixture
def move(tmp_path_factory, monkeypatch):
    """Go to another machine: one with an empty home."""
    return lambda: monkeypatch.setenv("HANDRAIL_HOME", str(tmp_path_factory.mktemp("machine")))
