import os
import subprocess
import threading

import pytest

from handrail.records.checkouts import WorkspaceSpec
from handrail.system.process import Launcher
from handrail.workspace import Workspace


class Bench:
    """A user's folder, a home, and the ways to act on both."""

    def __init__(self, folder):
        self.folder, self.repo, self.home = folder, folder / "repo", folder / "state"
        self.launcher = Launcher(folder / "scratch", threading.Event())
        self.repo.mkdir()

    def sh(self, script, cwd=None, env=None):
        clean = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=cwd or self.repo,
            env=clean | (env or {}),
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="replace").strip()

    def commit(
        self, script="mkdir src; seq 9 > src/a.txt; echo b > b.txt; echo '*.log' >.gitignore"
    ):
        self.sh(f"git init -q --template= -b main; {script}\n git add -A; git commit -qm start")

    def workspace(self, run="r1", repo=None, home=None, remote=None, **spec):
        more = {name: spec.pop(name) for name in ("head", "pass_env") if name in spec}
        where = (home or self.home, repo or self.repo)
        return Workspace(*where, run, WorkspaceSpec(**spec), remote, **more)

    def attempt(self, workspace, tree, script, **options):
        with workspace.checkout(tree, self.launcher, **options) as checkout:
            self.sh(script, checkout.path, checkout.env)
            workspace.pin(candidate := checkout.freeze())
        return candidate

    def contents(self, folder=None, git=True):
        folder, found = folder or self.repo, {}
        for path in folder.rglob("*"):
            name = path.relative_to(folder)
            if git or name.parts[0] != ".git":
                read = os.readlink if path.is_symlink() else type(path).read_bytes
                data = None if path.is_dir() and not path.is_symlink() else read(path)
                found[str(name)] = (path.lstat().st_mode, data)
        return found


@pytest.fixture
def bench(tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@localhost\n[protocol]\nallow = always\n"
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Bench(tmp_path)
