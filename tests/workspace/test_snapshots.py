import pytest

from handrail.records.failures import HandrailError

ROT13 = "tr a-z n-za-m"
FILTERED = f"""
git config filter.rot.clean '{ROT13}'; git config filter.rot.smudge '{ROT13}'
git config core.autocrlf true; echo 'big filter=rot' > .gitattributes
printf 'abc\\r\\n' > big; printf 'one\\r\\n' > text
"""


def test_uncommitted_and_untracked_files_are_in_and_ignored_ones_out(bench):
    bench.commit()
    workspace = bench.workspace()
    clean = workspace.snapshot()
    assert (clean.head, clean.dirty) == (bench.sh("git rev-parse HEAD"), False)
    bench.sh("echo c > b.txt; rm -r src; touch new x.log forced.log; git add -f forced.log")
    dirty = workspace.snapshot()
    assert workspace.files(dirty.tree) == [".gitignore", "b.txt", "forced.log", "new"]
    assert dirty.dirty and workspace.read(dirty.tree, ["b.txt"]) == {"b.txt": b"c\n"}
    bench.sh("echo new >> .gitignore")
    assert "new" not in workspace.files(workspace.snapshot().tree)
    for _ in range(2):
        assert bench.workspace(from_="HEAD").snapshot() == clean


@pytest.mark.parametrize("from_", [None, "HEAD"])
@pytest.mark.parametrize(
    "making",
    [
        "git clone -q --depth 1 file://$PWD ../other",
        "git config uploadpack.allowFilter true;"
        "git clone -q --filter=blob:none file://$PWD ../other",
        "git worktree add -q ../other",
        "git clone -q . ../other; cd ../other; git update-index --split-index",
        "mkdir ../other; cp -r src b.txt .gitignore ../other; cd ../other;"
        "git init -q --object-format=sha256; git add -A; git commit -qm start",
    ],
)
def test_kinds_of_repository(bench, making, from_):
    bench.commit()
    bench.sh("echo c > b.txt; git commit -qam next;" + making)
    other = bench.folder / "other"
    before = bench.contents(other), bench.contents()
    workspace = bench.workspace(repo=other, from_=from_)
    start = workspace.snapshot()
    new = bench.attempt(workspace, start.tree, "echo d >> b.txt; touch new")
    assert not start.dirty and (bench.contents(other), bench.contents()) == before
    workspace.apply_to_branch(start, new, "result", "Do it")
    assert bench.sh("git show result:b.txt", other) == "c\nd"
    bench.sh("rm -rf repo other", bench.folder)
    assert workspace.read(new, ["b.txt"]) == {"b.txt": b"c\nd\n"}


def test_an_old_revision_of_a_partial_clone_leaves_it_untouched(bench):
    bench.commit()
    bench.sh("echo c > b.txt; git commit -qam next; git config uploadpack.allowFilter true")
    bench.sh("git clone -q --filter=blob:none file://$PWD ../other")
    before = bench.contents(other := bench.folder / "other")
    workspace = bench.workspace(repo=other, from_="HEAD~")
    assert workspace.read(workspace.snapshot().tree, ["b.txt"]) == {"b.txt": b"b\n"}
    assert bench.contents(other) == before


@pytest.mark.parametrize("making", ["true", "git init -q"])
def test_a_folder_with_no_commit(bench, making):
    bench.sh(making + "; echo a > a; echo '*.log' > .gitignore; touch x.log")
    workspace = bench.workspace(home=bench.repo / "state")
    start = workspace.snapshot()
    assert start.head is None and workspace.files(start.tree) == [".gitignore", "a"]
    assert workspace.snapshot() == start
    workspace.apply(start.tree, bench.attempt(workspace, start.tree, "touch b y.log"))
    assert bench.sh("ls").split() == ["a", "b", "state", "x.log"]
    assert (bench.repo / "state/workspaces").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("from_", [None, "HEAD"])
def test_a_subfolder_is_the_root_and_keeps_the_rules_above_it(bench, from_):
    bench.commit()
    bench.sh("mkdir -p ../.config/git .git/info; echo '*.swp' > ../.config/git/ignore")
    bench.sh("echo /src/mine > .git/info/exclude")
    workspace = bench.workspace(repo=bench.repo / "src", from_=from_)
    start = workspace.snapshot()
    new = bench.attempt(workspace, start.tree, "touch new x.log x.swp mine; echo x >> a.txt")
    assert workspace.files(new) == ["a.txt", "new"] and not start.dirty
    workspace.apply_to_branch(start, new, "result", "Do it")
    workspace.apply(start.tree, new)
    assert bench.sh("git add -A; git write-tree") == bench.sh("git rev-parse result:")


def test_a_folder_that_its_repository_ignores_is_a_plain_folder(bench):
    bench.commit("echo /out > .gitignore; mkdir out; touch out/a")
    workspace = bench.workspace(repo=bench.repo / "out")
    assert workspace.files(workspace.snapshot().tree) == ["a"]


@pytest.mark.parametrize("from_", [None, "HEAD"])
def test_agents_see_filtered_files_as_the_user_does(bench, from_):
    bench.commit(FILTERED)
    workspace = bench.workspace(from_=from_)
    start = workspace.snapshot()
    assert not start.dirty
    new = bench.attempt(workspace, start.tree, r"printf 'def\r\n' | tee -a big text")
    assert workspace.read(new, ["big"]) == {"big": b"abc\r\ndef\r\n"}
    workspace.apply_to_branch(start, new, "result", "Do it")
    assert (
        bench.sh("git cat-file -p result:big; git cat-file -p result:text") == "nop\nqrs\none\ndef"
    )
    workspace.apply(start.tree, new)
    assert (bench.repo / "text").read_bytes() == b"one\r\ndef\r\n"


@pytest.mark.parametrize("from_", [None, "HEAD"])
def test_submodules_are_files(bench, from_):
    bench.commit()
    bench.sh(
        "git clone -q . ../lib; git submodule -q add ../lib lib; git submodule -q add ../lib off"
    )
    bench.sh("git commit -qm lib; git submodule -q deinit -f off")
    before, workspace = bench.contents(), bench.workspace(from_=from_)
    start = workspace.snapshot()
    assert (start.submodules, start.dirty) == (("lib", "off"), False)
    assert workspace.snapshot() == start
    new = bench.attempt(workspace, start.tree, "cat lib/b.txt > lib/new; echo x > lib/b.txt")
    assert workspace.diff(start.tree, new)[0].paths == ("lib/new", "lib/b.txt")
    assert bench.contents() == before


def test_inherited_variables_settings_and_hooks_do_nothing(bench, monkeypatch):
    bench.commit("printf 'a\\r\\n' > a")
    bench.sh(
        """mkdir ../hooks; cd ../hooks; printf '#!/bin/sh\\ntouch ~/ran\\n' > any; chmod +x any
        for h in post-index-change reference-transaction pre-push; do cp any $h; done
        git init -q --bare ../remote; git -C ../remote config core.hooksPath none
        for pair in "core.hooksPath $PWD" "core.fsmonitor $PWD/any" "diff.external $PWD/any" \\
          "core.autocrlf input" "diff.noprefix true" "color.ui always" "commit.gpgSign true"
        do git config --global $pair; done"""
    )
    for name, value in [("DIR", "."), ("INDEX_FILE", "index"), ("OBJECT_DIRECTORY", "objects")]:
        monkeypatch.setenv(f"GIT_{name}", str(bench.repo / ".git" / value))
    before, workspace = bench.contents(), bench.workspace(remote=str(bench.folder / "remote"))
    start = workspace.snapshot()
    with workspace.checkout(start.tree, bench.launcher) as checkout:
        (checkout.path / "a").write_bytes(b"b\r\n")
        workspace.pin(new := checkout.freeze())
    assert workspace.diff(start.tree, new)[1].endswith("+++ b/a\n@@ -1 +1 @@\n-a\r\n+b\r\n")
    assert bench.contents() == before
    bench.sh("git config --global --unset commit.gpgSign")
    workspace.apply_to_branch(start, new, "result", "Do it")
    assert not (bench.folder / "ran").exists()


def test_a_large_snapshot_is_packed(bench):
    bench.sh("seq 300 | split -l 1")
    workspace = bench.workspace()
    assert len(workspace.files(workspace.snapshot().tree)) == 300
    assert len(list(bench.home.glob("workspaces/*/git/objects/??/*"))) < 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"from_": "nope"}, "not a commit"),
        ({"from_": "--all"}, "not a commit"),
        ({}, "not a folder"),
    ],
)
def test_bad_input(bench, options, message):
    bench.commit()
    with pytest.raises(HandrailError, match=message):
        bench.workspace(repo=bench.repo / ("" if options else "no"), **options).snapshot()
