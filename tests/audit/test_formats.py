"""SARIF, JUnit, HTML and the job summary; and that an agent's words stay text in all of them."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from support.harness import handrail

from handrail.audit.fingerprints import github_line_hash
from handrail.report.markdown.escapes import literal

ALL = ("--format", "sarif,junit", "--format", "html")
CONTROLS = "\x1b[2J\x1b]0;title\x07\r\x00\x08\x9b\u202e\u2028"
MARKUP = [
    "\n\n# Heading\n\ntitle\n===\n\n---\n",
    "<script>alert(1)</script><img src=x onerror=y><!-- ]]>",
    "[link](http://example.invalid) ![a](b) <http://example.invalid> {0}",
    "**bold** _slanted_ ~~struck~~ &amp; \\* ``` `<b>` ``a`` `",
    "| a | b |\n|---|---|",
    "> quote",
    "1. first",
    "+ more",
    "    indented",
    "[ref]: http://example.invalid",
]
HOSTILE = " ".join(MARKUP) + CONTROLS + "\uffff\n::error::forged\n===== stderr =====\n"


def risk(path, line, text="Tangled", kind="risk"):
    return {"kind": kind, "text": text, "path": path, "line": line}


def test_sarif_has_what_code_scanning_requires(audit, project):
    project.commit({f"sub/packages/{name}/a é.py": "1\n2\n" for name in "ab"})
    here = "packages/a/a é.py"
    found = [risk(here, 2), risk(here, 2), risk(here, None, "", "quick_win"), risk(here, 9), "Bare"]
    audit.script(a=[audit.says(*found)], b=[{}])
    arguments = audit.arguments(*ALL, "--retries", "0")
    arguments[1] /= "sub"
    assert handrail(*arguments).code == 1
    log = json.loads(audit.read("quality_report.sarif"))
    [run] = log["runs"]
    assert log["version"] == "2.1.0" and log["$schema"] and run["tool"]["driver"]["name"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    places, prints = [], set()
    for result in run["results"]:
        rule = rules[result["ruleId"]]
        assert all(rule[name]["text"] for name in ("shortDescription", "fullDescription", "help"))
        assert result["message"]["text"]
        [place] = [location["physicalLocation"] for location in result["locations"]]
        assert place["region"].keys() == {"startLine", "startColumn", "endLine", "endColumn"}
        places.append((place["artifactLocation"]["uri"], place["region"]["startLine"]))
        prints.add(result["partialFingerprints"]["handrail/v1"])
    file, scope = "sub/packages/a/a%20%C3%A9.py", "sub/packages/a"
    assert places == [(file, 2), (file, 2), (file, 1), (scope, 1), (scope, 1)]
    assert len(prints) == 5
    hashed = run["results"][0]["partialFingerprints"]["primaryLocationLineHash"]
    assert hashed == github_line_hash(b"1\n2\n", 2)
    assert "unverified" in run["results"][3]["message"]["text"]
    [invocation] = run["invocations"]
    assert invocation["executionSuccessful"] is False
    assert "packages/b" in invocation["toolExecutionNotifications"][0]["message"]["text"]


@pytest.mark.parametrize(
    ("content", "line", "expected"),
    [  # what github/codeql-action's tests give for these
        (b"", 1, "c129715d7a2bc9a3:1"),
        (b" a\nb\n  \t\tc\n d", 2, "54703d4cd895b18:1"),
        (b" hello; \t\r\nworld!!!\r\n\n\r  \t\tGreetings\r End\r\n", 5, "b3edc88f2938467e:1"),
        (b"Lorem ipsum dolor sit amet.\n" * 10, 6, "a7f2ff13bc495cf2:6"),
        (b"Lorem ipsum dolor sit amet.\n" * 10, 7, "a7f2ff1481e87703:1"),
    ],
)
def test_the_line_hash_is_the_one_that_github_computes(content, line, expected):
    assert github_line_hash(content, line) == expected


def test_junit_has_a_test_for_each_scope(audit):
    audit.packages(*"abc")
    flags = ("--jobs", "1", "--retries", "0", "--fail-fast")
    audit(*ALL, *flags, a=[audit.says("Few tests")], b=[{"exit": 7, "sh": "echo it broke"}])
    [suite] = ElementTree.parse(audit.out / "quality_report.xml").getroot()
    assert [suite.get(n) for n in ("tests", "failures", "errors", "skipped")] == list("3101")
    assert [case.get("name") for case in suite.iter("testcase")] == [
        f"packages/{name}" for name in "abc"
    ]
    assert "Few tests" in suite[0].find("system-out").text
    assert suite[1].find("failure").get("message") == "tool_error: crashed exit=7"
    assert "it broke" in suite[1].find("failure").text
    assert suite[2].find("skipped") is not None


def test_junit_is_not_green_for_an_audit_that_did_not_finish(audit):
    audit.packages("a")
    assert audit(*ALL, "--agent", "python:no_such_agent:call").code == 3
    [suite] = ElementTree.parse(audit.out / "quality_report.xml").getroot()
    assert (suite.get("errors"), suite.get("skipped")) == ("1", "0")
    assert "no_such_agent" in suite[0].find("error").get("message")


def test_the_page_marks_what_is_unverified_and_that_no_model_was_used(audit):
    audit.packages("a")
    audit(*ALL, a=[audit.says(risk("packages/a/a.py", 9))])
    assert "unverified" in audit.read("quality_report.html")
    [log] = re.findall(r'href="([^"#]+\.log)"', audit.read("quality_report.html"))
    assert "packages/a" in audit.read(log)
    audit(*ALL, "--agent", "static")
    for suffix in ("html", "xml", "sarif"):
        assert "No model was used" in audit.read(f"quality_report.{suffix}")


def test_the_job_summary_is_added_to_and_stays_within_githubs_limit(audit, project, monkeypatch):
    audit.packages("a", "b")
    path = project.folder / "job.md"
    path.write_text("An earlier step")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    audit()
    assert path.read_text() == "An earlier step\n" + audit.read("quality_report.md")
    long = [audit.says(*["<" * 1000] * 150)]
    audit(a=long, b=long)
    assert 900_000 < path.stat().st_size < 2**20
    assert "Cut short" in path.read_text()[-100:]


def test_no_report_holds_a_secret_or_is_named_after_one(audit, monkeypatch):
    secret = "packages_made_up_8f3k2"
    monkeypatch.setenv("DEPLOY_TOKEN", secret)
    audit.packages("made_up_8f3k2")
    calls = [{"sh": f"echo {secret}", "exit": 1}, audit.says(risk(secret, 1, secret))]
    ran = audit(*ALL, made_up_8f3k2=calls)
    assert len(audit.summary["results"][0]["logs"]) == 2
    written = [path.name + path.read_text("utf-8") for path in audit.out.iterdir()]
    assert len(written) == 7
    assert secret not in "".join([*written, ran.out, ran.err]).replace("\\", "")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def rendered(markdown):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))


@pytest.mark.parametrize("text", MARKUP)
@pytest.mark.parametrize(("start", "tags"), [("", ["p"]), ("- ", ["ul", "li"]), ("### ", ["h3"])])
def test_markdown_reads_back_as_it_was_written(text, start, tags):
    page = rendered(start + literal(text))
    assert (page.tags, page.text.split()) == (tags, text.split())


def test_hostile_words_stay_text_everywhere(audit, project):
    name = "<i>*x*\x1b[31m#"
    audit.packages(name, "b", "c")
    script = {
        "each[0].audit": [audit.says(HOSTILE, risk(HOSTILE, 1, HOSTILE, HOSTILE), summary=HOSTILE)],
        "each[1].audit": [{"answer": {"status": "failed", "summary": HOSTILE}}],
        "each[2].audit": [
            {"answer": HOSTILE, "sh": r"printf '\033[2J\n# Heading\n<script>'", "exit": 1}
        ],
    }
    project.script(script)  # with such a name among them, lanes go by number
    ran = handrail(*audit.arguments(*ALL, "--retries", "0"))
    assert audit.statuses == ["success", "failed", "failed"]
    outputs = {path.name: path.read_bytes().decode() for path in audit.out.iterdir()}
    for where, text in (outputs | {"stdout": ran.out, "stderr": ran.err}).items():
        assert not set(text) & set("\x1b\x07\r\x00\x08\x9b\u202e\u2028"), where
    assert not re.search(r"(?m)^\s*::error", ran.out + ran.err)  # a command to GitHub's runner
    assert audit.summary["results"][0]["findings"][0] == HOSTILE

    report = rendered(outputs["quality_report.md"])
    assert [tag for tag in report.tags if tag[0] == "h"] == ["h1", "h2", "h3", "h2", "h3", "h3"]
    assert set(report.tags) <= {"h1", "h2", "h3", "p", "ul", "li", "code", "strong", "br"}
    page = Page(outputs["quality_report.html"])
    assert not {"script", "img", "i"} & set(page.tags)
    assert MARKUP[1] in page.text and MARKUP[1] in report.text
    assert MARKUP[1] in "".join(ElementTree.fromstring(outputs["quality_report.xml"]).itertext())
    for result in json.loads(outputs["quality_report.sarif"])["runs"][0]["results"]:
        assert r"\[link\](" in result["message"]["text"] and "{{0}}" in result["message"]["text"]
    assert outputs["agent_packages_c.log"].count("\n===== stderr =====\n") == 1
