import zlib

import msgspec
import pytest

from handrail.records import limits
from handrail.records.facts import Diff
from handrail.records.failures import Failed

VANDAL = """
echo x >> src/a.txt; git stash -q; rm b.txt; git commit -qam gone; git branch other
git config core.pager evil; mkdir .git/hooks; echo evil > .git/hooks/pre-commit
echo new > new.txt; echo left > left.log; mkdir empty; mkfifo pipe; git init -q src
"""


def test_an_agent_harms_nothing_and_leaves_nothing(bench):
    bench.commit()
    bench.sh("echo mine >> b.txt; git stash -q; echo staged > c.txt; git add c.txt; echo u > u.txt")
    before, workspace = bench.contents(), bench.workspace()
    start = workspace.snapshot()
    with workspace.checkout(start.tree, bench.launcher) as first:
        pristine = bench.contents(first.path, git=False)
    new = bench.attempt(workspace, start.tree, VANDAL)
    assert workspace.diff(start.tree, new)[0] == Diff(("new.txt",), (), ("b.txt",), 2)
    assert bench.contents() == before
    with workspace.checkout(start.tree, bench.launcher) as again:
        assert again.path == first.path
        assert bench.contents(again.path, git=False) == pristine == bench.contents(git=False)
        asked = "git stash list; git status -s; git branch; git config core.pager || ls .git/hooks"
        assert bench.sh(asked + " || true", again.path) == "* handrail-checkout\n  main"


@pytest.mark.parametrize(
    ("script", "paths"),
    [
        ("git update-index --assume-unchanged b.txt; echo c > b.txt", ["b.txt"]),
        ("cp -p b.txt t; echo c > b.txt; touch -r t b.txt; rm t", ["b.txt"]),
        ("echo c > b.txt; rm -rf .git", ["b.txt"]),
        ("echo h >> .gitignore; echo h > h", [".gitignore", "h"]),
        ("echo '!x.log' >> .gitignore; touch x.log y.log", [".gitignore", "x.log"]),
        ("touch x.log y.log; git add -f x.log", ["x.log"]),
        ("touch x.log; echo junk > .git/index", []),
        ("chmod 400 b.txt", []),
        ("mkdir d; echo '*' > d/.gitignore; echo h > d/h", ["d/.gitignore", "d/h"]),
        ("echo h > .git/info/exclude; echo h > h", ["h"]),
        ("git init -q n; echo h > n/h", ["n/h"]),
        ("mkdir .c src/__pycache__; touch .c/CACHEDIR.TAG .c/v src/__pycache__/a.pyc", []),
        ("touch src/CACHEDIR.TAG src/h", ["src/CACHEDIR.TAG", "src/h"]),
        ("mv src lib; ln -s lib src", ["lib/a.txt", "src", "src/a.txt"]),
        ("rm b.txt; mkdir b.txt; touch b.txt/c", ["b.txt", "b.txt/c"]),
        ("touch b.txt ':!x' ':(glob)y.log'", [":!x"]),
    ],
)
def test_a_change_is_seen_and_then_undone(bench, script, paths):
    bench.commit()
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    assert sorted(workspace.diff(tree, bench.attempt(workspace, tree, script))[0].paths) == paths
    with workspace.checkout(tree, bench.launcher) as checkout:
        assert bench.contents(checkout.path, git=False) == bench.contents(git=False)
        assert checkout.freeze() == tree


def test_a_sparse_checkout_shows_less_and_sees_all(bench):
    bench.commit("mkdir -p src/key lib; touch src/a src/key/k lib/b lib/c; echo '*.o' > .gitignore")
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    with workspace.checkout(tree, bench.launcher, only=("/src/**", "!/src/key/**")) as checkout:
        assert set(bench.contents(checkout.path, git=False)) == {"src", "src/a"}
        assert bench.sh("git status -s; git ls-files", checkout.path) == "src/a"
        assert checkout.freeze() == tree
        bench.sh("mkdir lib; echo x > lib/b; touch new x.o; rm src/a", checkout.path)
        assert workspace.diff(tree, checkout.freeze())[0] == Diff(
            ("new",), ("lib/b",), ("src/a",), 1
        )
    for only, shown in [(("lib",), {"lib", "lib/b", "lib/c"}), ((), set())]:
        with workspace.checkout(tree, bench.launcher, only=only) as checkout:
            assert set(bench.contents(checkout.path, git=False)) == shown


def test_modes_links_binaries_and_odd_names_survive(bench):
    bench.commit()
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    script = r"""
        chmod +x src/a.txt; mv .gitignore moved; rm b.txt; ln -s nowhere b.txt
        head -c 9999 /dev/zero > blob; printf 'a\r\n' > "$(printf 'caf\351')"
        echo '+q' > "$(printf 'new\nline "é" *')"; echo 'diff --git a b' > ./-dash
        touch .handrail-apply
    """
    new = bench.attempt(workspace, tree, script)
    diff, patch = workspace.diff(tree, new)
    assert msgspec.json.encode((diff, patch)) and len(patch) < 2000
    assert workspace.read(new, ["caf\\xe9", "../x", "src"]) == {"caf\\xe9": b"a\r\n"}
    assert workspace.read(new, ["-dash", "no", "src"]) == {"-dash": b"diff --git a b\n"}
    added = workspace.added_lines(tree, new)
    assert added['new\nline "é" *'] == [(1, "+q")] and added["b.txt"] == [(1, "nowhere")]
    (bench.folder / "patch").write_bytes(workspace.binary_patch(tree, new))
    assert bench.sh("git apply --cached ../patch; git write-tree") == new
    workspace.apply(tree, new)
    with workspace.checkout(new, bench.launcher) as checkout:
        assert bench.contents(checkout.path, git=False) == bench.contents(git=False)
    assert workspace.snapshot().tree == new


def test_neither_an_attribute_nor_a_nul_hides_lines(bench):
    bench.commit("echo '* -diff' > .gitattributes; seq 9 > a")
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    new = bench.attempt(workspace, tree, r"sed -i '3s/.*/seen/' a; printf '#\0\nalso\n' >> a")
    diff, patch = workspace.diff(tree, new)
    assert diff.lines == 4 and "+seen" in patch
    assert workspace.added_lines(tree, new) == {"a": [(3, "seen"), (10, "#\0"), (11, "also")]}


def test_a_diff_past_the_limit_is_refused(bench, monkeypatch):
    monkeypatch.setattr(limits, "DIFF_BYTES", 1000)
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    with pytest.raises(Failed, match="contract_error: diff_too_large"):
        workspace.diff(tree, bench.attempt(workspace, tree, "seq 99999 > big"))


@pytest.mark.parametrize("only", [None, ("b.txt",)])
@pytest.mark.parametrize("then", ["leave", "scrub", "mend"])
def test_an_unpinned_secret_is_stored_nowhere(bench, only, then):
    bench.commit()
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    with workspace.checkout(tree, bench.launcher, only=only) as checkout:
        bench.sh("echo hunter2 | tee b.txt > key; git add -A; git commit -qm k", checkout.path)
        leaked = checkout.freeze()
        assert workspace.read(leaked, ["key"]) == {"key": b"hunter2\n"}
        if then == "scrub":
            checkout.scrub()
            assert not (checkout.path / "key").exists() and checkout.freeze() == tree
        if then == "mend":
            bench.sh("rm key; echo fine > b.txt", checkout.path)
            workspace.pin(checkout.freeze())
    for name, (_, data) in bench.contents(bench.home).items():
        loose = data and data[:1] == b"x" and len(name.rpartition("/")[2]) == 38
        assert b"hunter2" not in (zlib.decompress(data) if loose else data or b""), name
    with pytest.raises(Failed):
        workspace.pin(leaked)


def test_merging(bench):
    bench.commit()
    workspace = bench.workspace()
    base = workspace.snapshot().tree
    scripts = ("sed -i 1s/1/x/ src/a.txt; touch n", "sed -i 9s/9/y/ src/a.txt", "rm -r src")
    top, bottom, gone = (bench.attempt(workspace, base, script) for script in scripts)
    merged = workspace.merge(base, top, bottom)
    assert workspace.read(merged, ["src/a.txt"])["src/a.txt"].split()[::8] == [b"x", b"y"]
    assert workspace.merge(base, top, gone) == ["src/a.txt"]
    assert workspace.merge(base, top, bench.attempt(workspace, base, "mkdir n; touch n/x")) == ["n"]


def test_folders_that_were_remembered_still_show_their_changes(bench, monkeypatch):
    monkeypatch.setattr("handrail.workspace.files.is_settled", lambda *_: True)
    bench.commit()
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    assert bench.attempt(workspace, tree, "sleep 0.02") == tree
    new = bench.attempt(
        workspace, tree, "cp -pr src t; touch src/n src/x.log; touch -r t src; rm -r t"
    )
    assert workspace.diff(tree, new)[0].paths == ("src/n",)
    bench.attempt(workspace, tree, "test $(ls src) = a.txt")


def test_what_is_written_and_not_kept_is_named(bench):
    bench.commit("printf '*.log\\nout\\nnode_modules\\n__pycache__\\n.env\\n' > .gitignore")
    bench.sh("mkdir -p old/__pycache__ out; touch old/__pycache__/a.pyc out/a .env")
    workspace = bench.workspace(copy=(".env",))
    with workspace.checkout(workspace.snapshot().tree, bench.launcher) as checkout:
        assert checkout.facts.left_out == ("out",)
        script = "mkdir -p db out node_modules/a; touch db/a.log out/a out/b node_modules/a/b"
        bench.sh(f"{script}; echo A=1 > .env", checkout.path)
        checkout.freeze()
        assert checkout.not_kept == ("db/a.log", "out", ".env")
