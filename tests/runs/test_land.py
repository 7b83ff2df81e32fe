"""`land`, on real branches with a real test runner."""

import shlex
import subprocess

import pytest
from support import shop
from support.harness import handrail
from support.shop import CHANGES, SHOP, TEST, a_test, tip

import handrail as library


def land(*args, test=TEST):
    return handrail("land", *args, "--test", test, "--json")


def reasons(ran):
    return {each["branch"]: (each["reason"], each["with"]) for each in ran.json["left_out"]}


def test_sound_branches_land_in_one_run_and_only_branch_writes(project):
    shop.start(project, "total", "upper")
    refs, runs = project.git("for-each-ref"), project.folder / "runs"
    ran = land("total", "upper", test=f"echo >> {runs}; {TEST}")
    assert ran.code == 0 and ran.json["landed"] == ["total", "upper"]
    assert runs.read_text() == "\n" and project.git("for-each-ref") == refs

    assert land("total", "upper", "--branch", "next").code == 0
    assert not project.git("rev-list", "total", "upper", "main", "^next")
    assert project.git("log", "--first-parent", "--format=%s", "main..next").split("\n")[:2] == [
        "Merge upper",
        "Merge total",
    ]
    project.git("checkout", "-q", "next")
    assert subprocess.run(TEST, shell=True, cwd=project.repo, capture_output=True).returncode == 0


def test_each_branch_that_is_left_out_has_its_reason_and_its_mend(project):
    shop.start(project, *CHANGES)
    shop.branch(project, "stacked", {"notes.txt": "x"}, on="receipt")
    ran = land("total", "upper", "receipt", "stacked", "strip", "--branch", "next")
    assert ran.code == 1 and ran.json["landed"] == ["total", "upper"]
    assert reasons(ran) == {
        "receipt": ("tests_fail", ["total"]),
        "stacked": ("stacked", ["receipt"]),
        "strip": ("conflict", ["upper"]),
    }
    mend = shlex.split(ran.json["left_out"][0]["command"])
    assert mend == ["handrail", "revise", "receipt", "--onto", "next", "--test", TEST]
    assert "receipt.py" not in project.git("ls-tree", "--name-only", "next")


def test_a_stacked_branch_may_rewrite_the_lines_of_the_one_below(project):
    shop.start(project, "upper")
    twice = {"shop.py": SHOP.replace("return name", "return name.upper().strip()")}
    shop.branch(project, "twice", twice, on="upper")
    project.commit({"later.txt": "main moves on"})
    landing = library.land(["upper", "twice"], test=TEST, branch="next")
    assert landing.ok and project.git("show", "next:shop.py") == twice["shop.py"]
    assert project.git("show", "next:later.txt")


def test_a_stacked_branch_lands_after_the_one_below_was_squashed(project):
    shop.start(project, "upper")
    twice = {"shop.py": SHOP.replace("return name", "return name.upper().strip()")}
    shop.branch(project, "twice", twice | {"test_s.py": CHANGES["strip"]["test_strip.py"]}, "upper")
    shop.branch(project, "notes", {"notes.txt": "x"})
    project.git("merge", "-q", "--squash", "upper")
    project.git("commit", "-qm", "Shout")
    objects = project.git("count-objects")
    ran = land("twice")
    assert ran.code == 0 and "git alone" in ran.err and project.git("count-objects") == objects

    assert land("twice", "notes", "--branch", "next").code == 0
    for commit in ("next", "next^"):
        assert project.git("show", f"{commit}:shop.py") == twice["shop.py"]
    ran = shop.revise(project, "twice", "--onto", "main", "--apply")
    assert ran.json["proof"]["verdict"] == "proved" and not project.calls()
    project.git("merge", "-q", "--ff-only", "twice")


def test_a_red_main_blames_no_branch_and_is_no_success(project):
    shop.start(project, "total")
    project.commit({"test_old.py": a_test("1", 2)})
    ran = land("total")
    assert ran.code == 1 and ran.json["landed"] == ["total"] and ran.json["failing"]
    assert land("total", "--known-failure", "*test_old*").code == 0
    assert land("total", "--known-failure", "*test_old*", test=f"{TEST} && false").code == 1


@pytest.mark.parametrize("also", [[], ["receipt"]])
def test_a_flaky_test_that_stops_the_run_hides_no_clash(project, also):
    shop.start(project, "total", "receipt")
    once = f"os.path.exists({str(project.folder / 'once')!r})"
    project.commit({"test_a.py": a_test(once, True, "os")})
    test = f"trap 'touch {project.folder}/once' EXIT; {TEST} test_a && {TEST}"
    ran = land("total", *also, test=test)
    assert reasons(ran) == dict.fromkeys(also, ("tests_fail", ["total"]))
    assert ran.code == len(also) and ran.json["flaky"] == ["test_a::T.test"]


def test_a_clone_lands_the_remotes_branches_onto_the_newer_main(project):
    shop.start(project, "total")
    project.git("clone", "-q", ".", clone := project.folder / "clone")
    project.commit(CHANGES["receipt"])
    project.git("-C", clone, "fetch", "-q")
    ran = land("total", "--repo", clone)
    assert ran.json["onto"] == "origin/main" and reasons(ran) == {"total": ("tests_fail", [])}


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["nothing"], '"nothing" is not a commit'),
        (["total", "--branch", "total"], "already exists"),
        (["total", "--branch", "a..b"], "not a valid branch name"),
    ],
)
def test_a_bad_request_runs_nothing(project, args, said):
    shop.start(project, "total")
    ran = land(*args, test=f"touch {project.folder}/ran")
    assert ran.code == 2 and said in ran.err and not (project.folder / "ran").exists()


def test_tests_that_cannot_start_give_no_verdict(project):
    shop.start(project, "total")
    ran = land("total", "--branch", "next", test="no-such-runner")
    assert ran.code == 2 and "no verdict" in ran.err and not project.git("branch", "-l", "next")


@pytest.mark.slow
def test_one_bad_pair_among_32_real_branches_takes_12_runs(project):
    shop.start(project)
    names = [f"b{number}" for number in range(32)]
    for name in names:
        shop.branch(project, name, {name: ""})
    runs, main = project.folder / "runs", tip(project, "main")
    ran = land(*names, test=f"echo >> {runs}; ! test -e b10 -a -e b21")
    assert reasons(ran) == {"b21": ("tests_fail", ["b10"])}
    assert len(runs.read_text()) <= 12 and tip(project, "main") == main


def test_a_backlog_says_which_of_its_branches_clash(project):
    shop.start(project)
    script = shop.fixing()
    del script["*implement"]
    script |= {f"each[{key}].fix.implement": [{"write": CHANGES[key]}] for key in CHANGES}
    tickets = '[{"id": "total", "task": "Count all"}, {"id": "receipt", "task": "Add one"}]'
    ran = project.run("backlog", "-i", f"tickets={tickets}", "-i", f"test={TEST}", script=script)
    [left_out] = ran.steps["each"]["together"]["left_out"]
    assert ran.code == 0 and (left_out["branch"], left_out["with"]) == ("receipt", ["total"])
    assert "receipt: together with total" in handrail("show", "last").out
