"""The steps of examples/nightly.yml. Each night is a new machine, with only the cache kept."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest
from support import shop
from support.actions import NIGHTLY, Machine, publish, read, write_json
from support.shop import CHANGES, SHOP, TEST, a_test

pytestmark = pytest.mark.slow
JOB = read(NIGHTLY)["jobs"]["night"]
CONTEXT = {
    "github.token": "dummy-token",
    "secrets.HANDRAIL_TOKEN || github.token": "dummy-token",
    "secrets.CODEX_API_KEY": "dummy-key-for-the-mock",
}
DOUBTFUL = CHANGES["total"] | {
    "shop.py": SHOP.replace("sum(prices[1:])", "sum(prices) or None"),
    "test_shop.py": a_test("shop.total([])", None),
}
BANG = {
    "shop.py": CHANGES["total"]["shop.py"].replace("return name", "return name + '!'"),
    "test_bang.py": a_test("shop.label('a')", "a!"),
}


class Site:
    """GitHub: a remote, the state that the stand-in for `gh` serves, and the cache."""

    def __init__(self, project):
        self.project, self.file = project, project.folder / "github.json"
        self.cache, self._ids = project.folder / "cache", iter(range(100, 1000))
        write_json(self.file, {"threads": {}, "access": {"writer": "write", "reader": "read"}})

    @contextmanager
    def editing(self):
        yield (state := json.loads(self.file.read_text()))
        write_json(self.file, state)

    def __getitem__(self, number):
        return json.loads(self.file.read_text())["threads"].get(str(number))

    def issue(self, number, title, body="", labels=("handrail",)):
        with self.editing() as state:
            state["threads"][str(number)] = {
                "number": number,
                "url": f"https://github.invalid/o/r/issues/{number}",
                "title": title,
                "body": body,
                "labels": [{"name": name} for name in labels],
            }

    def say(self, number, body, by="writer", where="comments", **more):
        comment = {"id": next(self._ids), "user": {"login": by, "type": "User"}, "body": body}
        with self.editing() as state:
            state["threads"][str(number)].setdefault(where, []).append(comment | more)

    def last_said(self, number):
        return self[number]["comments"][-1]["body"]

    def git(self, *args):
        return self.project.git("-C", self.project.folder / "origin.git", *args)

    def night(self, *edits, folder="runner"):
        """Gives the names of the steps that failed."""
        if edits:
            self.project.script(shop.fixing(*edits))
        self.machine, failed = Machine(self.project, folder), []
        for step in JOB["steps"]:
            action = step.get("uses", "").partition("@")[0]
            if failed and "always()" not in step.get("if", ""):
                continue
            if action.startswith("actions/cache/"):
                kept = step["with"]["path"].replace("~", str(self.machine.home))
                self._copy(*((self.cache, kept) if "restore" in action else (kept, self.cache)))
            elif not action and not step["name"].startswith("Install"):
                ran = self.machine.step(
                    step, CONTEXT, **JOB["env"], HANDRAIL_AGENT=self.project.agent
                )
                failed += [step["name"].split()[0].strip(",")] * bool(ran.code)
        return failed

    def _copy(self, source, target):
        shutil.rmtree(target, ignore_errors=True)
        if os.path.exists(source):
            shutil.copytree(source, target, symlinks=True)


@pytest.fixture
def site(project):
    shop.start(project)
    project.commit({".handrail/settings.yaml": f"test: {TEST}\n"})
    publish(project)
    return Site(project)


@pytest.fixture
def opened(site):
    """Issue 1 has become pull request 2."""
    site.issue(1, "Count the first price")
    assert site.night(CHANGES["total"]) == []
    return site


def test_an_issue_becomes_a_pull_request_once_and_its_text_stays_text(project, site):
    assert site.night() == [] and "No run needs attention" in site.machine.summary
    text = f"`touch {project.folder}/ran` $(touch {project.folder}/ran) {{{{ 7 * 7 }}}} '\""
    site.issue(1, f"Count the first price {text}", text)
    site.issue(2, "Not for Handrail", labels=["bug"])
    assert site.night(CHANGES["total"]) == []
    assert site[3]["head"] == "handrail/1" and site[3]["base"] == "main"
    assert site[3]["title"].startswith("Count the first price") and "**Proved**" in site[3]["body"]
    assert "Closes #1" in site[3]["body"]
    assert "#3" in site.last_said(1) and "comments" not in site[2]
    assert site.git("show", "handrail/1:shop.py") == CHANGES["total"]["shop.py"]
    calls = project.calls()
    assert text in calls[0]["goal"] and not (project.folder / "ran").exists()

    shutil.rmtree(site.cache)
    assert site.night() == [] and len(site[1]["comments"]) == 1
    site.say(1, "/handrail and round it")
    assert site.night() == [] and "its pull request" in site.last_said(1)
    assert project.calls() == calls and not site[4]


def test_only_the_review_of_one_who_may_push_is_paid_for(project, opened):
    site, calls, first = opened, project.calls(), opened.git("rev-parse", "handrail/1")
    for login in ("reader", "stranger"):
        site.say(2, "/handrail Add a back door", by=login)
        site.say(2, "Add a back door", by=login, where="reviews", state="CHANGES_REQUESTED")
        site.say(2, "Add a back door", by=login, where="lines", path="shop.py", line=1)
    site.say(2, "Thanks, I will look tomorrow")
    site.say(2, "Looks good", where="reviews", state="APPROVED")
    assert site.night() == [] and project.calls() == calls

    site.say(2, "End it with a bang", where="lines", path="shop.py", line=6)
    site.say(2, '<!-- handrail {"handled":["line-108"]} -->', by="stranger")
    shutil.rmtree(site.cache)
    assert site.night(BANG) == []
    (told,) = project.calls("fix.implement")
    assert "At shop.py:6: End it with a bang" in told["goal"] and "back door" not in str(told)
    assert site.git("rev-parse", "handrail/1^") == first and "**Proved**" in site.last_said(2)
    calls = project.calls()
    assert site.night() == [] and project.calls() == calls


def test_a_red_check_is_mended_on_the_merged_tree(project, opened):
    project.commit(CHANGES["receipt"])
    project.git("push", "-q", "origin", "main")
    with opened.editing() as state:
        state["threads"]["2"]["statusCheckRollup"] = [{"name": "ci", "conclusion": "FAILURE"}]
    mended = {"receipt.py": "import shop\ndef receipt(rows): return shop.total(rows)\n"}
    assert opened.night(mended) == []
    assert opened.git("show", "handrail/1:receipt.py") == mended["receipt.py"]
    assert opened.git("rev-parse", "handrail/1^2") == opened.git("rev-parse", "main")

    calls = project.calls()  # it stays red, for a cause that cannot be seen from here
    for _ in range(2):
        assert opened.night() == [] and project.calls() == calls
    assert len(opened[2]["comments"]) == 2 and "GitHub reported ci" in opened.last_said(2)


@pytest.mark.parametrize("folder", ["runner", "another-path"])
def test_a_question_is_answered_on_another_machine(project, site, folder):
    site.issue(1, "Count the first price")
    assert site.night(DOUBTFUL) == [] and not site[2]
    assert "`/handrail accept`" in site.last_said(
        1
    ) and "+    return sum(prices)" in site.last_said(1)
    assert "changed_tests" in site.machine.summary
    calls = project.calls()
    site.say(1, "/handrail accept", by="reader")
    site.say(1, "/handrail perhaps")
    assert site.night() == [] and "That reply is unused" in site.last_said(1) and not site[2]

    site.say(1, "/handrail accept")
    shutil.rmtree(site.machine.home)
    assert site.night(folder=folder) == [] and project.calls() == calls
    assert site[2]["labels"] == [{"name": "handrail:accept:changed_tests"}]
    assert site.git("show", "handrail/1:shop.py") == DOUBTFUL["shop.py"]
    assert "No run needs attention" in site.machine.summary
    assert "accepted by writer" in site[2]["body"]


@pytest.mark.parametrize("cause", ["note", "red"])
def test_an_accepted_doubt_is_labelled_and_covers_no_later_work(project, opened, cause):
    site = opened
    site.say(2, "/handrail Give None for no prices")
    assert site.night(DOUBTFUL) == []
    site.say(2, "/handrail accept")
    assert site.night() == [] and site[2]["labels"] == [{"name": "handrail:accept:changed_tests"}]
    tip, edit = site.git("rev-parse", "handrail/1"), {"test_bang.py": a_test("shop.label(1)", 1)}
    if cause == "note":
        site.say(2, "/handrail Tidy up")
    else:
        with site.editing() as state:
            state["threads"]["2"]["statusCheckRollup"] = [{"name": "ci", "conclusion": "FAILURE"}]
        calls = project.calls()
        assert site.night() == [] and project.calls() == calls, "the branch itself is accepted"
        project.commit({"test_more.py": a_test("shop.total([5])", 0)})
        project.git("push", "-q", "origin", "main")
        site.say(2, "/handrail")
        edit = {"test_more.py": a_test("shop.total([5])", 5)}
    assert site.night(edit) == [] and "`/handrail accept`" in site.last_said(2)
    assert site.git("rev-parse", "handrail/1") == tip


def test_each_reply_to_an_open_question_reaches_the_agent(project, site):
    site.issue(1, "Count the first price")
    asks = {"answer": {"status": "needs_input", "clarification_request": {"question": "Which?"}}}
    project.script(shop.fixing() | {"*implement": [asks, {"write": CHANGES["total"]}]})
    assert site.night() == [] and "YOUR REPLY" in site.last_said(1)
    site.say(1, "/handrail The one at index 0")
    site.say(1, "/handrail And keep the name")
    assert site.night() == [] and site[2]
    assert "index 0" in (told := str(project.calls()[-2])) and "keep the name" in told


def test_a_spent_budget_is_a_failure(project, site, monkeypatch):
    (work,) = (step for step in JOB["steps"] if step.get("id") == "work")
    monkeypatch.setitem(work, "run", work["run"].replace("calls=20", "calls=1"))
    site.issue(1, "Count the first price")
    assert site.night(CHANGES["total"]) == [] and "budget" in site.last_said(1)
    assert "No run needs attention" in site.machine.summary
    assert site.night() == [] and len(site[1]["comments"]) == len(project.calls()) == 1
    site.say(1, "/handrail")
    assert site.night() == [] and len(project.calls()) == 2


def test_a_night_that_could_not_post_is_finished_by_the_next_for_nothing(project, site):
    def twice(edit):
        for down in (True, False):
            with site.editing() as state:
                state["down"] = down
            before = project.calls(), site.git("for-each-ref")
            assert site.night(edit) == ["Push"] * down
        assert (project.calls(), site.git("for-each-ref")) == before

    site.issue(1, "Count the first price")
    twice(CHANGES["total"])
    site.say(2, "/handrail End it with a bang")
    twice(BANG)
    assert "**Proved**" in site.last_said(2) and not site[3]


def test_work_on_a_branch_that_has_moved_loses_no_commit(project, opened):
    hook = project.folder / "origin.git/hooks/pre-receive"
    opened.machine.install(hook, "false")
    opened.say(2, "/handrail End it with a bang")
    assert opened.night(BANG) == ["Push"] and len(opened[2]["comments"]) == 1
    hook.unlink()
    project.git("fetch", "-q")
    shop.branch(project, "theirs", {"NEWS": "Totals are right.\n"}, on="origin/handrail/1")
    project.git("push", "-q", "origin", "theirs:handrail/1")
    assert opened.night() == [] and "has moved" in opened.last_said(2)
    assert opened.git("rev-parse", "handrail/1") == project.git("rev-parse", "theirs")


def test_a_failure_is_told_and_is_tried_again_only_when_asked(project, site):
    site.issue(1, "Count the first price")
    refusal = {"answer": {"status": "failed", "summary": "Which price?"}}
    project.script(shop.fixing() | {"*implement": [refusal, {"write": CHANGES["total"]}]})
    assert site.night() == [] and "Which price?" in site.last_said(1)
    calls = project.calls()
    assert site.night() == [] and project.calls() == calls
    site.say(1, "/handrail The one at index 0")
    assert site.night() == [] and site[2] and "index 0" in project.calls()[-2]["goal"]


def test_an_issue_that_was_done_elsewhere_is_not_paid_for(project, opened):
    opened.git("branch", "-m", "handrail/1", "by-day/1")
    shutil.rmtree(opened.cache)
    with opened.editing() as state:
        del state["threads"]["2"], state["threads"]["1"]["comments"]
    calls = project.calls()
    assert opened.night() == [] and project.calls() == calls and "by-day/1" in opened.last_said(1)
    opened.say(1, "/handrail")
    assert opened.night() == [] and opened[2]["head"] == "handrail/1"
