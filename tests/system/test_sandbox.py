import socket
import sys
import threading

import pytest

from handrail.records.failures import Failed
from handrail.system.environment import child_environment
from handrail.system.process import Launcher
from handrail.system.sandbox import Sandbox, python_files


@pytest.fixture
def run(tmp_path):
    launcher, work = Launcher(tmp_path / "scratch", threading.Event()), tmp_path / "work"
    work.mkdir()

    def run(argv, sandbox, timeout=60):
        env = child_environment({"HOME": str(tmp_path)})
        return launcher.run(argv, cwd=work, env=env, timeout=timeout, sandbox=sandbox)

    return run


@pytest.mark.system_tool
def test_only_what_is_named_can_be_read_or_written(run, tmp_path):
    for name in ("private", "readable", "writable"):
        (tmp_path / name).write_text(f"{name}\n")
    sandbox = Sandbox((tmp_path / "readable",), (tmp_path / "writable",))
    script = "for f in ../private ../readable ../writable own; do cat $f; echo new > $f; done"
    assert run(["sh", "-c", script], sandbox).stdout == "readable\nwritable\n"
    names = ("private", "readable", "writable", "work/own")
    texts = [(tmp_path / name).read_text().strip() for name in names]
    assert texts == ["private", "readable", "new", "new"]


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.system_tool
def test_network(run, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; print('ran'); socket.create_connection({server.getsockname()})"
        done = run([sys.executable, "-c", code], Sandbox(python_files(), network=network))
    assert (done.stdout, done.exit_code == 0) == ("ran\n", network)


@pytest.mark.system_tool
def test_a_timeout_reaches_inside(run):
    assert run(["sleep", "600"], Sandbox(), timeout=0.2).ended_by == "timeout"


@pytest.mark.parametrize("installed", [False, True])
def test_without_a_working_bubblewrap_nothing_runs(run, tmp_path, monkeypatch, installed):
    if installed:
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces >&2; exit 1\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Failed, match="environment_error: sandbox_unavailable") as raised:
        run(["/bin/sh", "-c", ": > ran"], Sandbox())
    assert ("no namespaces" if installed else "not installed") in raised.value.failure.detail
    assert not (tmp_path / "work" / "ran").exists()
