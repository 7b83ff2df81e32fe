"""Each real runner gives each test's result, and runs fewer tests when it is asked to."""

import os
import subprocess

import pytest

from handrail.proof.runners import RUNNERS, combined, junit, plain
from handrail.proof.runners.base import Printed, Watch

JAVASCRIPT = """
test("good", () => {});
test("bad", () => { throw new Error("the reason"); });
test.skip("idle", () => {});
"""
PYTHON = """
import unittest

class Suite(unittest.TestCase):
    def test_bad(self): self.fail("the reason")
    def test_good(self): pass
    @unittest.skip("")
    def test_idle(self): pass
"""
GO = """package a
import "testing"
func Test_bad(t *testing.T) { t.Fatal("the reason") }
func Test_good(t *testing.T) {}
func Test_idle(t *testing.T) { t.Skip() }
"""
RUST = """
#[test] fn bad() { panic!("the reason") }
#[test] fn good() {}
#[test] #[ignore] fn idle() {}
"""
CARGO = '[package]\nname = "a"\nversion = "1.0.0"\nedition = "2021"\n'
NODE_TEST = f'const test = require("node:test");{JAVASCRIPT}'
# By command: the project, and how a test's name begins.
PROJECTS = {
    "pytest -x | cat": ({"test_a.py": PYTHON}, "test_a.py::Suite::test_"),
    "python -m unittest -f": ({"test_a.py": PYTHON}, "test_a::Suite.test_"),
    "jest": ({"package.json": "{}", "a.test.js": JAVASCRIPT}, "a.test.js::"),
    "vitest run --globals": ({"a.test.js": JAVASCRIPT}, "a.test.js::"),
    "node --test": ({"a.test.js": NODE_TEST}, "a.test.js::"),
    "go test ./...": ({"go.mod": "module a\n", "a_test.go": GO}, "a::Test_"),
    "cargo test -q --offline": ({"Cargo.toml": CARGO, "src/lib.rs": RUST}, "a (src/lib.rs)::"),
}


def results(checkout, command, only=()):
    folder = checkout / f".git/results-{len(only)}"
    folder.mkdir(parents=True)
    watch, env = Watch(checkout, folder, dict(os.environ), only), dict(os.environ)
    for runner in RUNNERS.values():
        env |= runner.prepare(watch)
    ran = subprocess.run(command, shell=True, cwd=checkout, env=env, capture_output=True, text=True)
    printed = Printed(plain(ran.stdout), plain(ran.stderr))
    return combined([runner.read(watch, printed) for runner in RUNNERS.values()], str(checkout))


@pytest.mark.real_runner
@pytest.mark.parametrize("command", PROJECTS)
def test_it_names_each_test_and_quotes_a_failure(tmp_path, command):
    files, start = PROJECTS[command]
    checkout = tmp_path / "a project"
    for name, text in files.items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(text)

    run = results(checkout, command)
    assert (run.passed, run.skipped) == ((f"{start}good",), (f"{start}idle",))
    assert list(run.failed) == [f"{start}bad"] and "the reason" in run.failed[f"{start}bad"]
    assert not run.cut_short and not run.unloaded

    narrowed = results(checkout, command, only=run.passed)
    assert narrowed.passed == run.passed
    runs_whole_files = command.startswith(("cargo", "node"))
    assert bool(narrowed.failed) == runs_whole_files


REPORT = """<testsuites><testsuite name="s">
<testcase classname="A" name="good"/>
<testcase classname="A" name="bad"><failure message="the reason"/></testcase>
<testcase classname="A" name="idle"><skipped/></testcase>
</testsuite></testsuites>
"""


@pytest.mark.parametrize(
    ("path", "globs"),
    [
        ("out/junit.xml", ("**/junit*.xml",)),
        ("target/surefire-reports/TEST-A.xml", ()),
        ("build/test-results/test/TEST-A.xml", ()),
    ],
)
@pytest.mark.parametrize("text", [REPORT, "\ufeff" + REPORT.replace("\n", "\r\n\r\n")])
def test_a_fresh_junit_report_is_read(tmp_path, path, globs, text):
    reports = junit.Reports(tmp_path, globs)
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_bytes(text.encode())
    run = combined([reports.read()], str(tmp_path))
    assert (run.passed, run.skipped) == (("A::good",), ("A::idle",))
    assert run.failed == {"A::bad": "the reason"}


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (None, None, "wrote no report"),
        (REPORT, None, "wrote no report"),
        (None, REPORT[:90], "cannot be read"),
        (None, "", "cannot be read"),
        (None, "<html/>", "not JUnit XML"),
    ],
    ids=["missing", "stale", "cut short", "empty", "something else"],
)
def test_any_other_report_is_no_pass(tmp_path, before, after, why):
    if before is not None:
        (tmp_path / "junit.xml").write_text(before)
    reports = junit.Reports(tmp_path, ("junit.xml",))
    if after is not None:
        (tmp_path / "junit.xml").write_text(after)
    run = combined([reports.read()], str(tmp_path))
    assert why in run.cut_short and not run.passed
