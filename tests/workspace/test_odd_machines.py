"""Links, litter, spaces and moved folders."""

import codecs
import os
import shutil
import tempfile
import traceback
from pathlib import Path

import pytest

from handrail.records.failures import Failed
from handrail.runs.settings import settings_from
from handrail.workspace import collect_garbage
from handrail.workspace.checkouts.pool import Slot, from_checkout

NOBODY = 65534


@pytest.mark.parametrize("aim", ["$PWD/src/a.txt", "../repo/src/a.txt", "$HOME/alias/src/a.txt"])
def test_a_link_into_the_users_folder_leads_into_the_checkout(bench, aim):
    bench.commit()
    bench.sh(f"ln -s repo ../alias; ln -s {aim} link; ln -s /dev/null src/outside")
    before, workspace = bench.contents(), bench.workspace()
    tree = workspace.snapshot().tree
    script = 'test -z "$(git status -s)"; git reset -q --hard; echo fixed > link'
    new = bench.attempt(workspace, tree, script)
    assert bench.contents() == before
    assert workspace.diff(tree, new)[0].paths == ("src/a.txt",)
    assert bench.attempt(workspace, new, "grep fixed link; test -c src/outside") == new
    assert workspace.diff(new, bench.attempt(workspace, new, "rm link"))[0].deleted == ("link",)


def test_a_new_link_to_the_checkout_is_delivered_as_a_relative_one(bench):
    bench.commit()
    workspace = bench.workspace()
    new = bench.attempt(workspace, workspace.snapshot().tree, 'ln -s "$PWD/b.txt" src/b')
    assert workspace.read(new, ["src/b"]) == {"src/b": b"../b.txt"}


def test_a_checkouts_path_has_no_space(bench, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    bench.commit()
    home = bench.folder / "Application Support"
    workspace = bench.workspace(home=home)
    with workspace.checkout(workspace.snapshot().tree, bench.launcher) as checkout:
        assert " " not in str(checkout.path) and from_checkout(f"{checkout.path}/b.txt") == "b.txt"
    collect_garbage(home)
    assert not checkout.path.exists()


def test_a_new_home_has_no_space_and_an_old_one_is_moved_there(bench, monkeypatch):
    old = bench.folder / "Library/Application Support/handrail"
    monkeypatch.setattr("platformdirs.user_state_path", lambda _: old)
    monkeypatch.delenv("HANDRAIL_HOME", raising=False)
    new = bench.folder / ".local/state/handrail"
    assert settings_from().home == new
    (old / "runs").mkdir(parents=True)
    assert settings_from().home == settings_from().home == new
    assert (new / "runs").is_dir() and old.resolve() == new.resolve()


def test_a_moved_repository_is_named_and_a_link_mends_it(bench):
    bench.commit()
    tree = bench.workspace().snapshot().tree
    bench.sh("mkdir .git/info; echo local > .git/info/exclude; mv ../repo ../moved")
    with pytest.raises(Failed, match="environment_error: repository_moved"):
        bench.attempt(bench.workspace(), tree, "true")
    bench.repo.symlink_to("moved")
    workspace = bench.workspace()
    assert workspace.diff(tree, bench.attempt(workspace, tree, "touch n local"))[0].paths == ("n",)


def test_names_that_a_disk_cannot_tell_apart_are_refused(bench, monkeypatch):
    (bench.repo / "x").touch()
    if not (bench.repo / "X").exists():  # only such a disk can hold the user's two
        monkeypatch.setattr(Slot, "_ignores_case", lambda _: True)
        bench.commit("mkdir Docs docs; touch Docs/a docs/b")
        workspace = bench.workspace()
        with pytest.raises(Failed, match=r"names_differ_by_case .*Docs.*docs"):
            bench.attempt(workspace, workspace.snapshot().tree, "true")


@pytest.fixture
def as_plain_user(bench, monkeypatch):
    """Runs a function where permissions count: under root, in a child that is `nobody`."""
    if os.geteuid():
        yield lambda act: act()
        return
    codecs.lookup("ascii")  # Python's own files may be closed to others too
    folder = Path(tempfile.mkdtemp())  # pytest's own folders are closed to others
    bench.__init__(folder)
    shutil.copy(Path.home() / ".gitconfig", folder)
    monkeypatch.setenv("HOME", str(folder))
    for path in (folder, bench.repo):
        os.chown(path, NOBODY, NOBODY)

    def run(act):
        if not (child := os.fork()):
            try:
                os.setgid(NOBODY)
                os.setuid(NOBODY)
                act()
            except BaseException:
                os.write(2, traceback.format_exc().encode())
                os._exit(1)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0

    yield run
    shutil.rmtree(folder)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_checkout_that_cannot_be_cleaned_blocks_nothing(bench, as_plain_user):
    def attempt(script="true"):
        workspace = bench.workspace()
        tree = workspace.snapshot().tree
        new = bench.attempt(workspace, tree, f"test ! -e c.log; echo x >> b.txt; {script}")
        assert workspace.diff(tree, new)[0].paths == ("b.txt",)

    as_plain_user(bench.commit)
    as_plain_user(lambda: attempt("chmod -R a-w ."))
    as_plain_user(attempt)
    if os.geteuid() == 0:  # only root can play the container
        for mode in (755, 700):
            bench.sh(
                f"cd workspaces/*/slots/whole-0/work; mkdir -m {mode} c.log; touch c.log/f",
                bench.home,
            )
            as_plain_user(attempt)
            as_plain_user(lambda: collect_garbage(bench.home))
            as_plain_user(attempt)
