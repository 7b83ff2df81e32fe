import pathlib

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
    before, replace = bench.contents(), pathlib.Path.replace

    def full_disk(path, target):
        if target.name == "z":
            raise OSError("No space left on device")
        return replace(path, target)

    monkeypatch.setattr(pathlib.Path, "replace", full_disk)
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
