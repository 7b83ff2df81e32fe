"""`revise`, and the one commit that `apply` then adds to the branch."""

import random
from contextlib import suppress
from subprocess import CalledProcessError

import pytest
from support import shop
from support.harness import handrail
from support.shop import CHANGES, SHOP, TEST, a_test, revise, tip

import handrail as library

BOTH = {"shop.py": SHOP.replace("return name", "return name.upper().strip()")}
RENAMED = {
    "shop.py": SHOP.replace("return name", "return name.upper() + '!'"),
    "test_upper.py": a_test("shop.label('a')", "A!"),
}


def parents(project, name):
    return project.git("log", "-1", "--format=%P", name).split()


def test_a_note_may_change_the_branchs_own_tests(project):
    shop.start(project, "upper")
    before = tip(project, "upper")
    ran = revise(project, "upper", "-m", "End it with a bang", edits=[RENAMED])
    assert ran.code == 0 and ran.json["proof"]["verdict"] == "proved"
    told = project.calls("fix.implement")[0]
    assert "End it with a bang" in told["goal"] and "Add files" in told["goal"]
    assert "+    return name.upper()" in "".join(told["notes"])
    assert "test_upper.py" in project.calls("fix.verify")[0]["artifacts"][0]
    assert tip(project, "upper") == before

    assert handrail("apply", "last").code == 0
    assert parents(project, "upper") == [before]
    assert project.git("log", "-1", "--format=%s", "upper") == "End it with a bang\n"
    assert project.git("show", "upper:shop.py") == RENAMED["shop.py"]
    after = tip(project, "upper")
    assert "already" in handrail("apply", "last").out and tip(project, "upper") == after
    assert not project.git("status", "--porcelain")


def test_a_clean_merge_calls_no_agent_and_has_both_parents(project):
    shop.start(project, "upper")
    project.commit(CHANGES["total"])
    before = tip(project, "upper")
    ran = revise(project, "upper", "--onto", "main", "--apply")
    assert ran.code == 0 and not project.calls()
    assert [test.split(":")[0] for test in ran.json["proof"]["fixed"]] == ["test_upper"]
    assert parents(project, "upper") == [before, tip(project, "main")]
    assert project.git("log", "-1", "--format=%s", "upper") == "Merge main into upper\n"


def test_only_a_conflict_needs_an_agent_to_be_named(project):
    shop.start(project, "upper", "strip")
    project.commit(CHANGES["total"])
    assert handrail("revise", "upper", "--onto", "main", "--test", TEST, "--apply").code == 0
    assert tip(project, "main") in parents(project, "upper")
    ran = handrail("revise", "strip", "--onto", "upper", "--test", TEST, "--apply")
    assert ran.code == 1 and "--agent" in ran.err and "shop.py" in ran.out


def test_a_sound_branch_with_nothing_to_do_stays_as_it_is(project):
    shop.start(project, "upper")
    before = tip(project, "upper")
    assert revise(project, "upper", "--apply").code == 0
    assert tip(project, "upper") == before and not project.calls()


def test_a_conflict_goes_to_the_agent_and_no_marker_may_stay(project):
    shop.start(project)
    shop.branch(project, "upper", CHANGES["upper"] | {"NEWS": "upper\n"})
    project.commit(CHANGES["strip"] | {"NEWS": "strip\n"})
    edits = [BOTH, {"NEWS": "strip\nupper\n"}]
    assert revise(project, "upper", "--onto", "main", "--apply", edits=edits).code == 0
    first, second = project.calls("fix.implement")
    assert "NEWS, shop.py" in first["goal"] and "NEWS" in str(second["feedback"])
    assert tip(project, "main") in parents(project, "upper")
    assert project.git("show", "upper:NEWS") == "strip\nupper\n"
    assert handrail("land", "upper", "--test", TEST).code == 0


def test_a_break_goes_to_the_agent_with_what_is_red(project):
    shop.start(project, "receipt")
    project.commit(CHANGES["total"])
    mended = {"receipt.py": "import shop\ndef receipt(rows): return shop.total(rows)\n"}
    assert revise(project, "receipt", "--onto", "main", "--apply", edits=[mended]).code == 0
    assert "test_receipt" in project.calls("fix.implement")[0]["goal"]
    assert project.git("diff", "--name-only", "main", "receipt").split() == [*CHANGES["receipt"]]


def test_mains_own_test_proves_no_branch(project):
    shop.start(project)
    shop.branch(project, "idle", {"shop.py": SHOP + "\n\nLIMIT = 1\n"})
    project.commit(CHANGES["total"])
    ran = revise(project, "idle", "--onto", "main")
    assert ran.code == 3 and ran.json["questions"][0]["doubts"][0]["kind"] == "unproved"


def test_a_new_clone_revises_the_remotes_branch(project):
    shop.start(project, "upper")
    project.git("clone", "-q", ".", clone := project.folder / "clone")
    project.script(shop.fixing(RENAMED))
    result = library.revise("origin/upper", note="Bang", test=TEST, agent=project.agent, repo=clone)
    library.apply(result.run)
    assert project.git("-C", clone, "rev-parse", "upper^") == project.git("rev-parse", "upper")


def test_prove_says_that_the_base_has_moved_and_can_judge_the_merge(project):
    shop.start(project, "receipt")
    project.commit(CHANGES["total"])
    project.git("checkout", "-q", "receipt")
    ran = handrail("prove", "--test", TEST)
    assert ran.code == 0 and "--onto main" in ran.err
    assert library.prove(test=TEST, onto="main").verdict == "refused"


def _meddlings(project, other):
    """What a person may do between the run and `apply`."""

    def commit_in(folder):
        (folder / "mine.txt").write_text("Mine")
        project.git("-C", folder, "add", "mine.txt")
        project.git("-C", folder, "commit", "-qm", "Mine")

    def edit(name):
        (project.repo / name).write_text((project.repo / name).read_text() + "# mine\n")

    return [
        lambda: project.git("checkout", "-q", "upper"),
        lambda: project.git("checkout", "-q", "main"),
        lambda: project.git("worktree", "add", "-q", other, "upper"),
        lambda: commit_in(project.repo),
        lambda: commit_in(other if other.exists() else project.repo),
        lambda: edit("shop.py"),
        lambda: edit("test_shop.py"),
        lambda: project.git("commit", "-q", "--amend", "-m", "Reworded"),
        lambda: project.git("branch", "-f", "upper", "main"),
        lambda: project.git("branch", "-D", "upper"),
    ]


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 24))]
)
def test_no_commit_or_edit_of_the_users_is_lost_whatever_moved(project, seed):
    shop.start(project, "upper")
    project.commit({"later.txt": "main moves on"})
    rng, other = random.Random(seed), project.folder / "other"
    onto = ["--onto", "main"] * (seed % 2)
    assert revise(project, "upper", "-m", "Bang", *onto, edits=[RENAMED]).code == 0
    for meddle in rng.choices(_meddlings(project, other), k=rng.randint(0, 4)):
        with suppress(CalledProcessError):  # git refuses some of them, as it would the person
            meddle()
    trees = [folder for folder in (project.repo, other) if folder.exists()]

    def state():
        refs = dict(line.split()[::-1] for line in project.git("show-ref").splitlines())
        return refs, [project.git("-C", folder, "diff", "HEAD") for folder in trees]

    refs, edits = state()
    ran = handrail("apply", "last")
    refs_now, edits_now = state()
    assert edits_now == edits, "each tree differs from its HEAD as it did"
    old, new = refs.pop("refs/heads/upper", None), refs_now.pop("refs/heads/upper", None)
    assert refs_now == refs
    if ran.code:
        assert new == old
    else:
        assert old is None or old == parents(project, "upper")[0]
        assert project.git("show", "upper:shop.py") == RENAMED["shop.py"]


@pytest.mark.parametrize("merge", ["git merge -q total", "git merge -q --no-commit --no-ff total"])
def test_an_agent_that_merges_by_itself_is_sent_back(project, merge):
    shop.start(project, "total")
    script = shop.fixing()
    script["*implement"] = [
        {"sh": merge},
        {"write": CHANGES["upper"], "sh": "git commit -qm x --allow-empty"},
    ]
    project.script(script)
    inputs = ("-i", "task=Shout", "-i", f"test={TEST}")
    ran = handrail("run", "fix", "--agent", project.agent, "--json", *inputs)
    assert ran.code == 0 and "test_total" not in handrail("diff", "last").out
    assert "--onto" in project.calls("implement")[1]["feedback"][0]["hint"]


@pytest.mark.parametrize(
    ("files", "edit", "kind"),
    [
        ({"README.md": "Shop\n"}, {"README.md": "A shop\n"}, "docs"),
        ({"shop.py": "# Shop\n" + SHOP}, {"shop.py": "# A shop\n" + SHOP}, "docs"),
        ({"test_upper.py": CHANGES["upper"]["test_upper.py"]}, CHANGES["upper"], "fix"),
    ],
)
def test_a_branch_with_no_source_and_no_claim_is_judged_by_what_it_becomes(
    project, files, edit, kind
):
    shop.start(project)
    shop.branch(project, "mine", files)
    proof = revise(project, "mine", "-m", "Finish it", edits=[edit]).json["proof"]
    assert (proof["verdict"], proof["kind"]) == ("proved", kind)


def test_an_agent_cannot_turn_a_fix_into_docs(project):
    shop.start(project)
    shop.branch(project, "mine", {"shop.py": CHANGES["upper"]["shop.py"]})
    undone = {"shop.py": SHOP, "README.md": "It shouts\n"}
    assert revise(project, "mine", "-m", "Finish it", edits=[undone, {}]).code == 3


def test_a_file_that_the_base_deleted_may_be_kept_as_it_is(project):
    shop.start(project)
    project.commit({"NEWS": "old\n"})
    shop.branch(project, "upper", CHANGES["upper"] | {"NEWS": "old\nupper\n"})
    project.git("rm", "-q", "NEWS")
    project.git("commit", "-qm", "Drop the news")
    assert revise(project, "upper", "--onto", "main", "--apply").code == 0
    [call] = project.calls("fix.implement")
    assert "The base deleted" in call["goal"] and "The branch deleted" not in call["goal"]
    assert project.git("show", "upper:NEWS") == "old\nupper\n"


def test_head_stands_for_the_branch_that_is_checked_out(project):
    shop.start(project, "upper")
    project.commit({"later.txt": "main moves on"})
    project.git("clone", "-q", ".", clone := project.folder / "clone")
    project.git("-C", clone, "checkout", "-q", "upper")
    assert revise(project, "HEAD", "--onto", "main", "--apply", "--repo", clone).code == 0
    assert (clone / "later.txt").exists() and not project.git("-C", clone, "branch", "-l", "HEAD")


@pytest.mark.slow
def test_a_branch_that_was_rewound_on_the_remote_does_not_get_its_commit_back(project):
    shop.start(project, "upper")
    project.commit({"later.txt": "main moves on"})
    project.git("clone", "-q", ".", clone := project.folder / "clone")
    assert revise(project, "upper", "--onto", "main", "--repo", clone).code == 0
    project.git("-C", clone, "update-ref", "refs/remotes/origin/upper", "origin/upper^")
    ran = handrail("apply", "last", "--repo", clone)
    assert "has moved" in ran.err and not project.git("-C", clone, "branch", "-l", "upper")


def test_a_conflict_in_a_binary_file_cannot_be_passed_over(project):
    shop.start(project)
    project.commit({"logo.png": "old\0"})
    shop.branch(project, "upper", CHANGES["upper"] | {"logo.png": "upper\0"})
    project.commit(CHANGES["strip"] | {"logo.png": "strip\0"})
    edits = [BOTH, {"logo.png": "both\0"}]
    assert revise(project, "upper", "--onto", "main", "--apply", edits=edits).code == 0
    assert project.git("show", "upper:logo.png") == "both\0"


def test_prove_names_the_mend_of_a_conflict_and_revise_the_edits_that_it_lacks(project):
    shop.start(project, "upper")
    project.commit(CHANGES["strip"])
    project.git("checkout", "-q", "upper")
    ran = handrail("prove", "--onto", "main", "--test", TEST)
    assert ran.code == 1 and "shop.py" in ran.out and "revise HEAD --onto main" in ran.out
    assert (
        handrail("prove", "--onto", "main", "--test", TEST, "--json").json["verdict"] == "refused"
    )
    (project.repo / "test_shop.py").write_text("# mine\n")
    assert "uncommitted" in revise(project, "HEAD", "--onto", "main", edits=[BOTH]).err
