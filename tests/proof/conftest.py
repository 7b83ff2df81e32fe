import os
import sys
from pathlib import Path

import pytest

RUNNERS = Path(__file__).parents[2] / ".tools/runners"


@pytest.fixture(autouse=True)
def runners_on_path(monkeypatch, tmp_path):
    """This Python's own, and those that scripts/install-runners.sh installs."""
    folders = [Path(sys.executable).parent, RUNNERS / "node_modules/.bin", RUNNERS / "go/bin"]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("CI", raising=False)  # which keeps runners from writing snapshots
