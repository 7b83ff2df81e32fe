import os
import sys
from pathlib import Path

import pytest
from support.watched import RUNNERS


@pytest.fixture(autouse=True)
def runners_on_path(monkeypatch, tmp_path):
    """This Python's own, and those that scripts/install-runners.sh installs."""
    installed = ("node_modules/.bin", "go/bin", "conda/bin", "python/bin")
    folders = [Path(sys.executable).parent, *(RUNNERS / name for name in installed)]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("CI", raising=False)  # which keeps runners from writing snapshots
