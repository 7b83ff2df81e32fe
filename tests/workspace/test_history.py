"""What git shows in a checkout, and that nothing it does there reaches the user."""

import pytest

PAST = """
git tag -a v1.0 -m first; echo more >> src/a.txt; git commit -qam second; git branch topic
git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main
git remote set-head origin main
"""
VANDAL = """
git tag -d v1.0; git branch -D main topic; git branch -rd origin/main; git commit -qam mine
! git push; ! git push origin --mirror; ! git push --all
git reflog expire --expire=now --all; git gc -q --prune=now --aggressive; git repack -qad; git prune
"""


@pytest.fixture
def project(bench):
    bench.commit()
    bench.sh(PAST)
    return bench


def ask(bench, workspace, tree, script, **options):
    with workspace.checkout(tree, bench.launcher, **options) as checkout:
        return bench.sh(script, checkout.path, checkout.env)


def test_a_checkout_has_the_users_history_and_no_remote(project):
    workspace = project.workspace()
    tree = workspace.snapshot().tree
    same = "git describe; git log --format=%H; git blame src/a.txt; git rev-parse origin topic main"
    assert ask(project, workspace, tree, same) == project.sh(same)
    assert ask(project, workspace, tree, "git remote; git status -s; git fsck --no-dangling") == ""


def test_every_byte_of_the_users_git_outlasts_an_agent(project):
    project.sh("echo stashed >> b.txt; git stash -q; echo dirty >> b.txt")
    before, origin = project.contents(), project.contents(project.folder / "origin")
    workspace = project.workspace()
    tree = workspace.snapshot().tree
    new = project.attempt(workspace, tree, "echo agent >> b.txt" + VANDAL)
    assert project.contents() == before
    assert project.contents(project.folder / "origin") == origin
    assert ask(project, workspace, new, "git tag; git log -1 --format=%s main") == "v1.0\nsecond"


@pytest.mark.parametrize(
    ("staged", "log", "uncommitted"),
    [(False, "Candidate Checkpoint second start", ""), (True, "Checkpoint second start", "A  new")],
)
def test_a_gate_sees_the_candidate_on_the_checkpoint(project, staged, log, uncommitted):
    project.sh("echo dirty >> b.txt")
    workspace = project.workspace()
    base = workspace.snapshot().tree
    new = project.attempt(workspace, base, "touch new")
    project.sh("touch later; git add later; git commit -qm later")  # the user works on meanwhile
    with workspace.checkout(new, project.launcher, base=base, staged=staged) as checkout:

        def sh(script):
            return project.sh(script, checkout.path, checkout.env)

        assert sh("git log --format=%s | xargs") == log
        assert sh("git status -s") == uncommitted
        assert sh("git diff --name-only $HANDRAIL_BASE") == "new"
        assert sh("git diff --name-only main | xargs") == "b.txt new"
        assert checkout.freeze() == new


@pytest.mark.parametrize(("spec", "only"), [({"history": False}, None), ({}, ("/src/**",))])
def test_history_is_kept_from_a_narrow_role_and_on_request(project, spec, only):
    workspace = project.workspace(**spec)
    tree = workspace.snapshot().tree
    head = project.sh("git rev-parse HEAD")
    script = f"git log --all --format=%s; git tag; ! git cat-file -e {head}"
    assert ask(project, workspace, tree, script, only=only) == "Checkpoint"


def test_a_run_goes_on_after_the_user_destroys_its_history(project):
    start = project.workspace().snapshot()
    project.sh("rm -rf .git; git init -q")
    resumed = project.workspace(head=start.head)
    new = project.attempt(resumed, start.tree, "touch new; git add new; git commit -qm new")
    assert resumed.diff(start.tree, new)[0].paths == ("new",)


@pytest.mark.parametrize(
    ("make", "log"),
    [
        ("git clone -q --depth 1 file://$PWD ../other", "second"),
        ("git clone -q --shared . ../other", "second\nstart"),
        ("git worktree add -q ../other topic", "second\nstart"),
    ],
)
def test_other_kinds_of_clone_lend_what_they_have(project, make, log):
    project.sh(make)
    workspace = project.workspace(repo=project.folder / "other")
    assert ask(project, workspace, workspace.snapshot().tree, "git log --format=%s") == log


def test_the_users_signer_and_hooks_stay_out_and_their_excludes_come_in(project):
    project.sh("""
        mkdir ../hooks .git/info; echo 'exit 1' > ../hooks/pre-commit; chmod +x ../hooks/*
        echo local > .git/info/exclude; git config --global core.hooksPath "$PWD/../hooks"
        git config --global commit.gpgSign true; git config --global tag.gpgSign true
        git config --global gpg.program false""")
    workspace = project.workspace()
    script = "touch local; echo x > b.txt; git commit -qam x; git tag -m x x; git status -s"
    assert ask(project, workspace, workspace.snapshot().tree, script) == ""


@pytest.mark.parametrize(("history", "seen"), [(None, "Checkpoint"), (True, "second start v1.0")])
def test_history_goes_to_the_remote_only_on_request(project, history, seen):
    project.sh("git init -q --bare ../remote")
    shared = {"remote": str(project.folder / "remote"), "history": history}
    start = project.workspace(**shared).snapshot()
    assert ("second" in project.sh("git -C ../remote log --all --format=%s")) == bool(history)
    far = project.workspace(
        repo=project.folder / "absent", home=project.folder / "far", head=start.head, **shared
    )
    assert ask(project, far, start.tree, "(git log --format=%s; git tag) | xargs") == seen
    far.forget()
    assert project.sh("git -C ../remote for-each-ref") == ""
