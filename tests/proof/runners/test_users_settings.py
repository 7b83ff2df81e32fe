"""What the user has told a runner still holds."""

import pytest
from support.watched import Watched

pytestmark = pytest.mark.real_runner

TAGGED = {
    "go.mod": "module a\n",
    "a.go": "package a\n",
    "a_test.go": '//go:build slow\n\npackage a\nimport "testing"\nfunc TestA(t *testing.T) {}\n',
}


@pytest.mark.parametrize(
    ("command", "files", "variables"),
    [
        ("go test ./...", {"env": "GOFLAGS=-tags=slow\n"}, {"GOENV": "env"}),
        ("go test ./...", {}, {"GOFLAGS": "-tags=slow"}),
        (
            "make",
            {"Makefile": "GOFLAGS ?= -tags=slow\nt:\n\tgo build $(GOFLAGS)\n\tgo test $(GOFLAGS)"},
            {},
        ),
    ],
    ids=["env file", "variable", "Makefile"],
)
def test_go_flags(tmp_path, command, files, variables):
    run = Watched(tmp_path, TAGGED | files).run(command, **variables)
    assert (run.passed, run.exit_code) == (("a::TestA",), 0)


@pytest.mark.parametrize("report", [(), ("own.xml",)])
def test_a_report_that_pytests_settings_ask_for(tmp_path, report):
    files = {"pytest.ini": "[pytest]\naddopts = -x --junitxml=own.xml\n"}
    project = Watched(tmp_path, files | {"test_a.py": "def test_a(): 1/0\ndef test_b(): pass"})
    run = project.run("pytest", report=report)
    assert len(run.passed) == len(run.failed) == 1
    assert "test_b" in (project.checkout / "own.xml").read_text()


def test_tests_see_no_shim(tmp_path):
    test = "import shutil, sys\ndef test_a(): assert shutil.which('python').startswith(sys.prefix)"
    assert Watched(tmp_path, {"test_a.py": test}).run("pytest").passed


def test_djangos_failures_with_their_sql(tmp_path):
    files = {
        "settings.py": 'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}',
        "test_a.py": "from django.test import TestCase\nclass A(TestCase):\n"
        "    def test_bad(self): self.fail()\n    def test_good(self): pass\n",
    }
    command = "django-admin test --pythonpath . --settings settings --debug-sql --failfast"
    run = Watched(tmp_path, files).run(command)
    assert (run.passed, list(run.failed)) == (("test_a::A.test_good",), ["test_a::A.test_bad"])
