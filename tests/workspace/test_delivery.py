import os
import pathlib
import signal

import pytest

from handrail.records.failures import HandrailError

CHANGE = "sed -i 1s/1/one/ src/a.txt; rm b.txt; mkdir d; echo new > d/new; echo z > z"


@pytest.fixture
def result(bench):
    bench.commit()
    bench.sh("sed -i 5s/5/five/ src/a.txt; touch untracked")
    workspace = bench.workspace()
    start = workspace.snapshot()
    return workspace, start, bench.attempt(workspace, start.tree, CHANGE)


def test_apply_merges_with_later_edits_and_can_be_repeated(bench, result):
    workspace, start, new = result
    bench.sh("sed -i 9s/9/nine/ src/a.txt; chmod 600 src/a.txt")
    git = bench.contents(bench.repo / ".git")
    for _ in range(2):
        workspace.apply(start.tree, new)
        assert bench.sh("cat src/a.txt d/new | xargs") == "one 2 3 4 five 6 7 8 nine new"
        assert bench.sh("ls | xargs; stat -c %a src/a.txt") == "d src untracked z\n600"
    assert bench.contents(bench.repo / ".git") == git


@pytest.mark.parametrize(
    ("later", "named"),
    [
        ("sed -i 1s/1/uno/ src/a.txt", "src/a.txt"),
        ("echo more >> b.txt", "b.txt"),
        ("echo mine > z; echo z >> .gitignore", "z"),
        ("mkdir z; touch z/mine", "z/mine"),
        ("touch d", "d"),
        ("mkdir ../elsewhere; ln -s ../elsewhere d", "d"),
    ],
)
def test_a_conflict_is_named_and_changes_nothing(bench, result, later, named):
    workspace, start, new = result
    bench.sh(later)
    before = bench.contents()
    with pytest.raises(HandrailError, match=f"working tree: {named}$"):
        workspace.apply(start.tree, new)
    assert bench.contents() == before


def test_a_failed_write_is_undone(bench, result, monkeypatch):
    workspace, start, new = result
    before, rename = bench.contents(), pathlib.Path.rename

    def full_disk(path, target):
        if target == bench.repo / "z":
            raise OSError("No space left on device")
        return rename(path, target)

    monkeypatch.setattr(pathlib.Path, "rename", full_disk)
    with pytest.raises(HandrailError, match="nothing was applied: No space"):
        workspace.apply(start.tree, new)
    assert bench.contents() == before


def test_files_and_folders_swap_places(bench):
    bench.commit()
    workspace = bench.workspace()
    old = workspace.snapshot().tree
    new = bench.attempt(
        workspace, old, "rm -r src b.txt; echo s > src; mkdir b.txt; echo c >b.txt/c"
    )
    for _ in range(2):
        workspace.apply(old, new)
        assert workspace.snapshot().tree == new


def test_a_branch_holds_only_the_runs_own_diff(bench, result):
    workspace, start, new = result
    bench.sh("git commit -qm later --allow-empty")
    before = bench.contents(git=False), (bench.repo / ".git/index").read_bytes()
    commit = workspace.apply_to_branch(start, new, "fix/it", "Fix it")
    assert (
        bench.sh("git log -1 --format='%H %P %s %an' fix/it")
        == f"{commit} {start.head} Fix it Test"
    )
    assert bench.sh("git show fix/it:src/a.txt | xargs") == "one 2 3 4 5 6 7 8 9"
    assert bench.sh("git ls-tree --name-only fix/it | xargs") == ".gitignore d src z"
    assert (bench.contents(git=False), (bench.repo / ".git/index").read_bytes()) == before
    for name, why in [("fix/it", "exists"), ("main", "exists"), ("a..b", "valid"), ("-x", "valid")]:
        with pytest.raises(HandrailError, match=why):
            workspace.apply_to_branch(start, new, name, "Again")
    overlapping = bench.attempt(workspace, start.tree, "sed -i s/five/V/ src/a.txt")
    with pytest.raises(HandrailError, match=r"uncommitted changes: src/a\.txt"):
        workspace.apply_to_branch(start, overlapping, "other", "No")


def test_a_branch_in_a_repository_with_no_commit(bench):
    bench.sh("git init -q -b main; touch mine")
    workspace = bench.workspace()
    start = workspace.snapshot()
    workspace.apply_to_branch(start, bench.attempt(workspace, start.tree, "touch a"), "first", "A")
    assert bench.sh("git ls-tree --name-only first") == "a"


def killed_at_step(number, action):
    """In a fork that dies before its nth change to a name. False if it made fewer."""
    if not (child := os.fork()):
        steps = iter(range(number))

        def dying(real):
            def step(path, *more, **named):
                if next(steps, None) is None:
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(path, *more, **named)

            return step

        for name in ("rename", "unlink", "rmdir"):
            setattr(pathlib.Path, name, dying(getattr(pathlib.Path, name)))
        try:
            action()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def test_a_kill_at_any_step_is_undone_whole(bench):
    bench.commit()
    workspace = bench.workspace()
    old, before = workspace.snapshot().tree, bench.contents(git=False)
    new = bench.attempt(workspace, old, "rm -r src; echo s > src; echo c > b.txt; mkdir d; : > d/e")
    for number in range(99):
        killed = killed_at_step(number, lambda: workspace.apply(old, new))
        if not (bench.repo / ".handrail-staged/plan").exists() and number > 5:
            break
        assert killed
        killed_at_step(number % 4, lambda: workspace.apply(old, old))  # so is the undoing
        workspace.apply(old, old)
        assert bench.contents(git=False) == before
    workspace.apply(old, new)
    assert (workspace.snapshot().tree, bench.sh("ls -A | xargs")) == (
        new,
        ".git .gitignore b.txt d src",
    )


def test_an_edit_after_a_kill_is_never_lost(bench, result):
    workspace, start, new = result
    number = 0
    while "one" not in (bench.repo / "src/a.txt").read_text():
        workspace.apply(new, new)
        assert killed_at_step(number := number + 1, lambda: workspace.apply(start.tree, new))
    bench.sh("echo mine > src/a.txt")
    with pytest.raises(HandrailError, match=r"src/a\.txt, whose earlier version is") as refusal:
        workspace.apply(start.tree, new)
    assert "five" in bench.sh(f"cat {str(refusal.value).split()[-1]}")
    assert bench.sh("cat src/a.txt b.txt | xargs") == "mine b"


def test_a_file_that_changes_is_never_missing(bench, result, monkeypatch):
    workspace, start, new = result
    rename, seen = pathlib.Path.rename, []

    def watched(path, target):
        rename(path, target)
        seen.append((bench.repo / "src/a.txt").read_text().split()[0])

    monkeypatch.setattr(pathlib.Path, "rename", watched)
    workspace.apply(start.tree, new)
    assert (seen[0], seen[-1]) == ("1", "one")


def test_ctrl_c_again_and_again_leaves_the_tree_as_it_was(bench, result, monkeypatch):
    workspace, start, new = result
    before, rename = bench.contents(), pathlib.Path.rename

    def interrupted(path, target):
        signal.raise_signal(signal.SIGINT)
        return rename(path, target)

    monkeypatch.setattr(pathlib.Path, "rename", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        workspace.apply(start.tree, new)
    signal.signal(signal.SIGINT, usual)
    assert bench.contents() == before


def test_a_rename_by_case_on_a_disk_that_ignores_case(bench, monkeypatch):
    bench.commit()
    workspace = bench.workspace()
    old = workspace.snapshot().tree
    new = bench.attempt(workspace, old, "mv b.txt B.txt; mv src Src")
    lstat = os.lstat

    def any_case(path, **more):
        inside = os.fsdecode(path).partition(f"{bench.repo}/")[2]
        named = (p for p in bench.repo.rglob("*") if str(p).lower() == os.fsdecode(path).lower())
        return lstat(next(named, path) if inside else path, **more)

    monkeypatch.setattr(os, "lstat", any_case)
    for _ in range(2):
        workspace.apply(old, new)
        assert bench.sh("ls . Src | xargs") == ".: B.txt Src Src: a.txt"
    both = bench.attempt(workspace, new, "echo 1 > x; echo 2 > X")
    with pytest.raises(HandrailError, match="upper case from lower"):
        workspace.apply(new, both)
    assert bench.sh("ls | xargs") == "B.txt Src"


def test_a_file_outside_a_sparse_checkout_is_not_overwritten(bench):
    bench.commit("mkdir src docs; echo s > src/s; echo precious > docs/notes")
    bench.sh("git sparse-checkout set src; touch src/mine")
    workspace = bench.workspace()
    start = workspace.snapshot()
    new = bench.attempt(workspace, start.tree, "mkdir docs; echo new > docs/notes")
    with pytest.raises(HandrailError, match=r"sparse checkout: docs/notes$"):
        workspace.apply(start.tree, new)
    with pytest.raises(HandrailError, match=r"sparse checkout: docs/notes$"):
        workspace.apply_to_branch(start, new, "no", "No")
    inside = bench.attempt(workspace, start.tree, "touch src/new")
    workspace.apply_to_branch(start, inside, "yes", "Yes", with_uncommitted=True)
    assert bench.sh("git diff --name-only main yes | xargs") == "src/mine src/new"


@pytest.mark.parametrize("on_disk", ["", "rm b.txt; git checkout b.txt", "echo 10 >> b.txt"])
def test_a_branch_under_autocrlf(bench, on_disk):
    bench.commit("seq 9 > b.txt")
    bench.sh(f"git config core.autocrlf true; git config core.safecrlf true; {on_disk}")
    workspace = bench.workspace()
    start = workspace.snapshot()
    new = bench.attempt(workspace, start.tree, "sed -i 1s/1/one/ b.txt")
    workspace.apply_to_branch(start, new, "out", "Out")
    assert bench.sh("git cat-file -p out:b.txt").split("\n") == ["one", *"23456789"]


@pytest.mark.system_tool
def test_a_branch_is_signed_where_the_repository_asks(bench, result):
    workspace, start, new = result
    bench.sh("git config commit.gpgSign true; git config gpg.format ssh")
    bench.sh(f"git config user.signingKey {bench.folder}/key")
    with pytest.raises(HandrailError, match="asks for a signature"):
        workspace.apply_to_branch(start, new, "signed", "Sign it")
    bench.sh("ssh-keygen -q -t ed25519 -N '' -f ../key; echo me $(cat ../key.pub) > ../signers")
    workspace.apply_to_branch(start, new, "signed", "Sign it")
    bench.sh(f"git -c gpg.ssh.allowedSignersFile={bench.folder}/signers verify-commit signed")


def test_staged_files_are_on_the_disk_before_the_first_rename(bench, monkeypatch):
    bench.commit()
    workspace = bench.workspace()
    old = workspace.snapshot().tree
    new = bench.attempt(workspace, old, "echo c > b.txt; mkdir d; touch d/e")
    synced, fsync = set(), os.fsync

    def noting(descriptor):
        if (bench.repo / "b.txt").read_text() == "b\n" and not (bench.repo / "d").exists():
            synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    workspace.apply(old, new)
    assert {(bench.repo / name).stat().st_ino for name in ("b.txt", "d/e", "")} <= synced
