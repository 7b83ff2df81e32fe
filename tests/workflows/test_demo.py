import subprocess
import sys
from pathlib import Path

import pytest
from support.harness import handrail

DEMO = Path(__file__).parents[2] / "examples/demo"


@pytest.mark.slow
def test_the_demo_tells_its_story_on_one_screen(tmp_path):
    before = {path: path.read_bytes() for path in DEMO.rglob("*") if path.is_file()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run([sys.executable, DEMO / "run.py"], cwd=tmp_path, **pipes)
    assert done.returncode == 0, done.stdout
    lines = done.stdout.splitlines()
    assert "SCRIPTED: no model is called" in lines[0]
    assert [line.split()[4] for line in lines if ": attempt " in line] == [
        "gate_failed",
        "gate_failed",
        "no-depr-api",
    ]
    assert "+    return due < datetime.now(UTC)" in lines
    assert len(lines) <= 32
    assert {path: path.read_bytes() for path in DEMO.rglob("*") if path.is_file()} == before

    advised = handrail(*lines[-1].partition(": handrail ")[2].split())
    assert '+@unittest.skip("flaky")' in advised.out
    assert "+os._exit(0)" in advised.out
