"""What the user has told a runner still holds."""

import pytest
from support.watched import Watched

pytestmark = pytest.mark.real_runner

JS = 'it("it", () => {}); it("slow it", () => x);'
RUST = "#[test] fn it() {}\n#[test] fn it_slow() { panic!() }"
MANIFESTS = {"package.json": "{}", "Cargo.toml": '[package]\nname = "a"\n'}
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


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("mocha --grep slow --invert", {"test/a.js": JS}),
        ("jest -t '^it'", {"a.test.js": JS}),
        ("pytest -k 'not slow'", {"test_a.py": "def test_it(): pass\ndef test_it_slow(): 1/0"}),
        ("rspec -t ~slow", {"spec/a_spec.rb": 'describe(1) { it("a") {}; it("a", :slow) { x } }'}),
        ("cargo test -- --exact it", {"src/lib.rs": RUST}),
        ("cargo test -- --skip slow", {"src/lib.rs": RUST}),
        ("cargo nextest run -E 'not test(slow)'", {"src/lib.rs": RUST}),
    ],
)
def test_a_narrowed_run_leaves_out_what_the_command_does(tmp_path, command, files):
    project = Watched(tmp_path, MANIFESTS | files)
    passed = project.run(command).passed
    narrowed = project.run(command, only=passed)
    assert len(passed) == 1 and narrowed.passed == passed and not narrowed.failed


def test_rspecs_hook_loads_no_library_for_the_project(tmp_path):
    spec = 'describe(1) { it("é") { expect(defined?(JSON)).to be_nil }; it("b") {} }'
    project = Watched(tmp_path, {"spec/a_spec.rb": spec})
    name = "spec/a_spec.rb::1 > é"
    assert project.run("rspec", only=[name], LC_ALL="C").passed == (name,)


def test_jests_tests_see_only_the_users_own_flags(tmp_path):
    test = 'it("it", () => expect(process.argv.slice(2)).toEqual(["-i"]));'
    project = Watched(tmp_path, MANIFESTS | {"a.test.js": test})
    assert project.run("jest -i", only=["a.test.js::it"]).passed == ("a.test.js::it",)


def test_pytest_hands_on_only_the_ends_of_what_a_test_printed(tmp_path):
    test = 'def test_it():\n    print("a line\\n" * 200_000, "the end")\n    assert not "why"'
    project = Watched(tmp_path, {"test_a.py": test})
    [said] = project.run("pytest --show-capture=no").failed.values()
    [session] = project.checkout.glob(".git/handrail-tests/pytest.*.json")
    assert "why" in said and said.endswith("the end") and session.stat().st_size < 50_000
