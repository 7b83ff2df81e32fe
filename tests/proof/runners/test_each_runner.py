"""Each real runner goes on after a failure, names each test, and runs less when it is asked to."""

from typing import NamedTuple

import pytest
from support.watched import Watched

pytestmark = pytest.mark.real_runner

JS = """
test("bad", () => { throw new Error("the reason"); });
test("good", () => {});
test.skip("idle", () => {});
"""
TAPE = """
test("bad", (t) => { t.ok(1); t.fail("the reason"); t.end(); });
test("good", (t) => { t.ok(1); t.end(); });
test("idle", { skip: true }, () => {});
"""
PYTHON = """
import unittest

class Suite(unittest.TestCase):
    def test_bad(self): self.fail("the reason")
    def test_good(self): pass
    @unittest.expectedFailure
    def test_idle(self): self.fail()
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
RUBY = """RSpec.describe "A" do
  it("bad") { raise "the reason" }
  it("good") {}
  it("idle") { pending; raise }
end
"""
BATS = """@test "bad" {\n echo "the reason"; false\n}
@test "good" {\n true\n}
@test "idle" {\n skip\n}
"""
PERL = """use Test::More; Test::More->builder->failure_output(\\*STDOUT);
ok(0, "bad") or diag("the reason"); ok(1, "good");
TODO: { local $TODO = "later"; ok(0, "idle") }
done_testing;
"""
TOX = """[testenv]
skip_install = true
set_env = PYTHONPATH = src
commands = python -m unittest -f
"""


class Project(NamedTuple):
    files: dict
    start: str  # of each test's name
    narrows_to: str | None = "tests"  # or files
    unloadable: str | None = None  # the name for a file of tests that a narrowed run must not load


PACKAGE = {"package.json": "{}"}
PYTEST = Project({"test_a.py": PYTHON}, "test_a.py::Suite::test_", unloadable="test_b.py")
UNITTEST = Project({"test_a.py": PYTHON}, "test_a::Suite.test_", unloadable="test_b.py")
JEST = Project(PACKAGE | {"a.test.js": JS}, "a.test.js::", unloadable="b.test.js")
MOCHA = Project({"test/a.js": JS.replace("test", "it")}, "test/a.js::", unloadable="test/b.js")
GO_TEST = Project({"go.mod": "module a\n", "a_test.go": GO}, "a::Test_", unloadable="b/b_test.go")
CRATE = {"Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n', "src/lib.rs": RUST}
PROJECTS = {
    "pytest -x | cat": PYTEST,
    "pytest -n 2 -x -p no:junitxml": PYTEST,
    "PYTHONPATH=src python -m pytest --stepwise": PYTEST,
    "python -m unittest -f": UNITTEST,
    "tox": UNITTEST._replace(files={"test_a.py": PYTHON, "tox.ini": TOX}),
    "jest --bail": JEST,
    "npm test": JEST._replace(
        files={"a.test.js": JS, "package.json": '{"scripts": {"test": "NODE_OPTIONS= jest -b 1"}}'}
    ),
    "vitest run --globals --bail 1": JEST,
    "mocha --bail": MOCHA,
    "mocha --bail --parallel --jobs 2": MOCHA,
    "node --test": Project(
        {"a.test.js": f'const test = require("node:test");{JS}'},
        "a.test.js::",
        "files",
        "b.test.js",
    ),
    "tape a.js >/dev/null": Project(
        {"a.js": f'const test = require("tape");{TAPE}'}, "a.js::", "files"
    ),
    "tap --disable-coverage a.js": Project(
        PACKAGE | {"a.js": f'const {{ test }} = require("tap");{TAPE}'}, "a.js::", None
    ),
    "bats .": Project({"a.bats": BATS}, "tap::", None),
    "prove": Project({"t/a.t": PERL}, "t/a.t::", None),
    "rspec --fail-fast": Project(
        {"spec/a_spec.rb": RUBY}, "spec/a_spec.rb::A > ", unloadable="spec/b_spec.rb"
    ),
    "go test -failfast ./...": GO_TEST,
    "GOFLAGS=-failfast go test -json ./...": GO_TEST,
    "cargo test -q": Project(CRATE, "a (src/lib.rs)::", unloadable="tests/b.rs"),
    "cargo nextest run -j 1": Project(CRATE, "a::"),
}


@pytest.mark.parametrize("command", PROJECTS)
def test_it_reads_each_test_and_narrows(tmp_path, command):
    files, start, narrows_to, unloadable = PROJECTS[command]
    project = Watched(tmp_path, files)
    project.link_node_modules("tap", "tape")

    run = project.run(command)
    assert (run.passed, run.skipped) == ((f"{start}good",), (f"{start}idle",))
    assert list(run.failed) == [f"{start}bad"] and "the reason" in run.failed[f"{start}bad"]
    assert not (run.cut_short or run.unloaded or run.incomplete)
    assert project.done >= 2 or command == "prove" or "-json" in command
    assert run.can_narrow == bool(narrows_to)
    if not narrows_to:
        return

    if unloadable:
        project.write({unloadable: "test( this is no program"})
    narrowed = project.run(command, only=run.passed)
    assert narrowed.passed == run.passed and not (narrowed.unloaded or narrowed.cut_short)
    assert bool(narrowed.failed) == (narrows_to == "files")

    whole_unit = project.run(command, only=[start.partition("::")[0]])
    assert (whole_unit.passed, list(whole_unit.failed)) == (run.passed, list(run.failed))
    assert not whole_unit.unloaded
