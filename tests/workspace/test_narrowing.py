"""Small parts of a tree are built and compared without git, and must come out as git's would."""

import pytest

FILES = """mkdir -p a/b 'a b' a.c 'x[1]' é; echo 1 >a/b/f; echo 2 >a/g; echo 3 >'a b/f'
echo 4 >a.c/f; echo 5 >a0; echo 6 >'x[1]/f'; echo 7 >é/f; echo 8 >a/b.txt
chmod +x a/g; ln -s ../a0 a.c/link"""
NOTHING = "*.nothing"  # a wildcard, which sends the same globs to git


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (("/a/**",), "a/b.txt a/b/f a/g"),
        (("/a", "/a0"), "a/b.txt a/b/f a/g a0"),
        (("/a/**", "!/a/b/**", "/a.c/**"), "a.c/f a.c/link a/b.txt a/g"),
        (("/a/g/**", "/missing"), ""),
        ((r"/a\ b/**", r"/x\[1\]/**", "/é/f"), "a b/f x[1]/f é/f"),
        (("/**", "!/a/**", "!/a.c/**"), "a b/f a0 x[1]/f é/f"),
    ],
)
def test_named_paths_give_the_tree_that_git_gives(bench, globs, expected):
    bench.commit(FILES)
    workspace = bench.workspace()
    tree, seen = workspace.snapshot().tree, []
    script = "git fsck --no-dangling; git status -s; git -c core.quotePath=false ls-files"
    for only in (globs, (*globs, NOTHING)):
        with workspace.checkout(tree, bench.launcher, only=only) as checkout:
            assert bench.sh(script, checkout.path).replace("\n", " ") == expected
            files = bench.contents(checkout.path, git=False)
            seen.append((bench.sh("git rev-parse HEAD", checkout.path), files))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("script", "changed"),
    [
        ("touch a/g; mkdir a/empty", ()),
        ("cp -p a/g .git/time; echo 9 >a/g; touch -r .git/time a/g", ("a/g",)),
        ("chmod -x a/g", ("a/g",)),
        ("mv a/b/f a/h", ("a/b/f", "a/h")),
        ("cp a/b/f .git/f; ln -sf ../../.git/f a/b/f", ("a/b/f",)),
    ],
)
def test_any_change_to_a_small_part_is_seen_and_gone_for_the_next_user(bench, script, changed):
    bench.commit(FILES)
    workspace = bench.workspace()
    tree = workspace.snapshot().tree
    candidate = bench.attempt(workspace, tree, script, only=("/a/**",))
    assert tuple(sorted(workspace.diff(tree, candidate)[0].paths)) == changed
    untouched = "test -x a/g; test $(cat a/g) = 2; test ! -e a/h; test ! -e a/empty"
    assert bench.attempt(workspace, tree, untouched, only=("/a/**",)) == tree
