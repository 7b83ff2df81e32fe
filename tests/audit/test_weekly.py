"""One audit after another: baselines, quotes, the verifier and tickets."""

import json
import subprocess

import pytest
from support.harness import handrail

from handrail.audit.fingerprints import Fingerprints

CODE = "def load():\n    try:\n        read()\n    except: pass\n"
A, B = "packages/a/a.py", "packages/b/a.py"
# It notes the one file that it was given, and reports that file's first line.
AUDITOR = """set -- "$1" packages/*/a.py; echo "$2" >>"$1"; read -r text <"$2"
printf '{"status": "success", "summary": "", "files_read": [], "files_modified": [], "findings":
  [{"kind": "risk", "text": "%s", "path": "%s", "line": 1}]}' "$text" "$2"
"""


def risk(path, line, text="Tangled", **more):
    return {"kind": "risk", "text": text, "path": path, "line": line, **more}


def marks(audit):
    compared = audit.summary["baseline"]
    kinds = ("new", "unchanged", "gone", "not_audited")
    return {kind: [each["finding"]["text"] for each in compared[kind]] for kind in kinds}


def again(audit, *flags, **calls):
    audit.project.calls() and (audit.project.folder / "calls.jsonl").unlink()
    return audit("--baseline", audit.out / "summary.json", "--retries", "0", *flags, **calls)


@pytest.mark.slow
def test_findings_are_new_unchanged_or_gone_though_lines_move_and_words_change(audit, project):
    project.commit({A: CODE, B: CODE})
    audit(a=[audit.says(risk(A, 4, "Swallows"), risk(A, 3, "Slow"), "There are few tests here")])
    project.commit({A: CODE.replace("load", "save") + "\n" + CODE})
    found = audit.says(risk(A, 4, "Swallows"), risk(A, 9, "Hides errors"), "There are few tests")
    ran = again(audit, "--fail-on", "new", "--format", "sarif,junit", a=[found])
    assert marks(audit) == {
        "new": ["Swallows"],
        "unchanged": ["Hides errors", "There are few tests"],
        "gone": ["Slow"],
        "not_audited": [],
    }
    assert ran.code == handrail("resume", "last").code == 1
    assert "1 new, 2 unchanged, 1 gone" in ran.out
    assert "**New:** **Risk** at `packages/a/a.py:4`" in audit.read("quality_report.md")
    assert 'failures="1"' in audit.read("quality_report.xml")
    alerts = json.loads(audit.read("quality_report.sarif"))["runs"][0]["results"]
    assert [alert["baselineState"] for alert in alerts] == ["new", "unchanged", "unchanged"]
    assert again(audit, "--fail-on", "new", a=[found]).code == 0
    assert again(audit, "--fail-on", "any", a=[found]).code == 1


@pytest.mark.slow
def test_a_finding_where_nobody_looked_is_never_gone_nor_new_the_week_after(audit, project):
    project.commit({A: CODE, B: CODE, "main.py": ""})
    found = [audit.says(risk(B, 4), "Few tests")]
    audit(b=found)
    partial = audit.says(status="partial", files_read=[B])
    for flags, calls in (
        (["--scope", "packages/a"], {}),
        (["--exclude", B], {}),
        (["--since", "HEAD"], {}),
        ([], {"b": [{"exit": 1}]}),
        ([], {"b": [partial]}),
    ):
        again(audit, *flags, **calls)
        assert marks(audit)["not_audited"] == ["Tangled", "Few tests"], flags
    assert again(audit, "--fail-on", "new", b=found).code == 0
    project.git("rm", "-rq", "packages/b")
    again(audit)
    assert marks(audit)["gone"] == ["Tangled", "Few tests"]


def test_a_summary_without_fingerprints_serves_as_a_baseline(audit, project):
    project.commit({A: CODE})
    found = [audit.says(risk(A, 4), "Few tests")]
    audit(a=found)
    old = audit.summary
    del (
        old["coverage"],
        old["results"][0]["remarks"],
        old["results"][0]["details"][0]["fingerprint"],
    )
    (audit.out / "summary.json").write_text("\ufeff" + json.dumps(old), "utf-8")
    assert again(audit, "--fail-on", "new", a=found).code == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(a):", "def f(a, b):"),
        ("export const Page = (a) => {", "export const Page = ({"),
        ("func (s *S) Run(a int) {", "func (s *S) Run() error {"),
        ("  public List<T> load(int a) {", "    public List<T> load() throws Oops {"),
    ],
)
def test_a_finding_on_a_definition_outlasts_a_change_of_its_parameters(before, after):
    ours = Fingerprints().of_code("risk", "a", [before], 1)
    assert ours == Fingerprints().of_code("risk", "a", ["", after], 2)
    assert ours != Fingerprints().of_code("risk", "b", [before], 1)


def test_a_quote_is_checked_against_the_file(audit, project):
    project.commit({A: "\ufeff" + CODE.replace("\n", "\r\n")})
    quoted = {
        (1, "def load():"): (1, True),
        (3, "try:\n  read( )"): (3, True),
        (40, "except: pass"): (4, True),
        (None, "read()"): (3, True),
        (3, "write()"): (3, False),
    }
    audit(a=[audit.says(*(risk(A, line, quote=quote) for line, quote in quoted))])
    details = audit.summary["results"][0]["details"]
    assert [(each["line"], each["verified"]) for each in details] == list(quoted.values())


def test_the_refuted_are_kept_apart_and_a_failed_verifier_loses_nothing(audit, project):
    audit.packages("a", "b", "c")
    wrong = {"finding": 2, "refuted": True, "reason": "It is a constant"}
    right = {"finding": 1, "refuted": False, "reason": "So it is"}
    project.script(
        {
            "each[packages/a].audit": [audit.says(risk(A, 1, "True"), risk(A, 2, "False"))],
            "each[packages/a].verify": [{"answer": {"verdicts": [wrong, right]}}],
            "each[packages/b].audit": [audit.says("One", "Two")],
            "each[packages/b].verify": [{"answer": {"verdicts": [wrong]}}],
            "*": [audit.says()],
        }
    )
    ran = handrail(*audit.arguments("--verify", "--retries", "0", "--format", "sarif,tickets"))
    a, b, _ = audit.summary["results"]
    assert (ran.code, len(project.calls())) == (0, 5)
    assert [each["text"] for each in a["details"] + a["refuted"]] == ["True", "False"]
    assert (len(a["findings"]), a["refuted"][0]["verifier"]) == (1, "It is a constant")
    assert b["findings"] == ["One", "Two"] and "one verdict" in b["verifier_error"]
    assert "did not check the findings of 1 scope" in ran.out
    standing, _, refuted = audit.read("quality_report.md").partition("## Refuted")
    assert "False" in refuted and "False" not in standing + audit.read("tickets.json")
    assert "It is a constant" in audit.read("agent_packages_a_verify.log")


def test_tickets_have_ids_that_can_name_branches(audit, project):
    audit.packages("a")
    odd = risk("../é x.lock", 1, "Odd", kind="..") | {"work": "refactor"}
    audit("--format", "tickets", a=[audit.says(risk(A, 2), risk(A, 2), odd, "Few tests")])
    tickets = json.loads(audit.read("tickets.json"))["tickets"]
    assert len({ticket["id"] for ticket in tickets}) == 4
    assert tickets[0]["task"] == "Tangled\n\nAn audit found this at packages/a/a.py:2."
    assert [ticket.get("kind") for ticket in tickets] == [None, None, "refactor", None]
    for ticket in tickets:
        subprocess.run(["git", "check-ref-format", "--branch", ticket["id"]], check=True)


@pytest.mark.slow
def test_after_one_change_in_64_scopes_reuse_makes_one_call_and_the_report_is_whole(audit, project):
    names = [f"p{number:02}" for number in range(64)]
    audit.packages(*names)
    script = project.folder / "auditor.sh"
    script.write_text(AUDITOR)
    agent = f"command:sh {script} {project.folder / 'called'}"

    def called_for(*flags):
        (project.folder / "called").write_text("")
        ran = handrail("audit", project.repo, "--agent", agent, "--out", audit.out, *flags)
        assert ran.code == 0, ran.err
        return sorted((project.folder / "called").read_text().split())

    assert len(called_for()) == 64
    project.commit({"packages/p07/a.py": "changed\n"})
    assert called_for("--reuse") == ["packages/p07/a.py"]
    summary = audit.summary
    assert summary["coverage"] == {"files": 64, "audited": 64, "left_out": {}}
    for name, result in zip(names, summary["results"], strict=True):
        [finding] = result["details"]
        assert (finding["path"], finding["verified"]) == (f"packages/{name}/a.py", True)
        assert finding["text"] == ("changed" if name == "p07" else "one = 1")
        assert finding["text"] in audit.read(result["logs"][0])
    assert audit.read("quality_report.md").count("one = 1") == 63


def notes(*names):
    return "".join(f"# FIXME: {name} is still wrong\n" for name in names)


@pytest.mark.slow
def test_the_static_agents_findings_are_compared_beyond_the_three_that_it_shows(audit, project):
    def after(*names, flags=()):
        project.commit({A: notes(*names)})
        code = again(audit, "--agent", "static", "--fail-on", "new", *flags).code
        return code, {mark: len(texts) for mark, texts in marks(audit).items() if texts}

    project.commit({A: notes(*"abcde"), B: ""})
    audit("--agent", "static")
    assert len(audit.summary["results"][0]["findings"]) == 3
    assert after(*"bcde") == (0, {"gone": 1, "unchanged": 3})  # `d` moves up, and is not new
    assert after(*"zbcde") == (1, {"new": 1, "unchanged": 2})  # `d` moves down, and is not gone
    assert after(*"zbcdef", flags=["--scope", "packages/b"]) == (0, {"not_audited": 5})
    assert after(*"zbcdeg", flags=["--format", "tickets"]) == (1, {"new": 1, "unchanged": 3})
    assert "FIXME: g" in audit.read("quality_report.md") and "FIXME: g" in audit.read(
        "tickets.json"
    )


def test_what_an_older_summary_did_not_list_is_not_new(audit, project):
    project.commit({A: notes(*"abcde")})
    audit("--agent", "static")
    old = audit.summary
    del old["coverage"]
    assert len(old["results"][0].pop("unlisted")) == 2
    (audit.out / "summary.json").write_text(json.dumps(old), "utf-8")
    assert again(audit, "--agent", "static", "--fail-on", "new").code == 0
