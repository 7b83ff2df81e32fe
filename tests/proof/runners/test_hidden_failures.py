"""Where one failing test may hide other failures, the run says so."""

import pytest
from support.watched import Watched

pytestmark = pytest.mark.real_runner

BAD_PYTHON = "import unittest\nclass A(unittest.TestCase):\n    def test_bad(self): self.fail()\n"
TOX = "[tox]\nenv_list = {}\n[testenv]\nskip_install = true\ncommands =\n  python -m unittest\n"
CRATE = {
    "Cargo.toml": '[package]\nname = "a"\n[[test]]\nname = "own"\nharness = false\n',
    "src/lib.rs": "#[test] fn bad() { panic!() }",
    "tests/own.rs": "fn main() { panic!() }",
}
GO = """package a
import "testing"
func TestBad(t *testing.T) { panic("boom") }
func TestLater(t *testing.T) {}
"""
CASES = {
    "pytest without our plug-in": (
        "python -I -m pytest -x",
        {"test_a.py": f"{BAD_PYTHON}    def test_later(self): pass"},
        "pytest stopped",
    ),
    "a later command of tox": (
        "tox",
        {"test_a.py": BAD_PYTHON, "tox.ini": TOX.format("py") + "  python -V\n"},
        "tox stopped",
    ),
    "another environment of tox": (
        "tox",
        {
            "test_a.py": BAD_PYTHON,
            "tox.ini": TOX.format("py, lint") + "[testenv:lint]\ncommands = python -c 1/0\n",
        },
        "lint fails too",
    ),
    "an unhandled rejection": (
        "vitest run --globals",
        {"a.test.js": 'test("bad", () => { Promise.reject(new Error()); throw new Error(); });'},
        "unhandled error",
    ),
    "a hook of Mocha": (
        "mocha",
        {"test/a.js": 'describe("a", () => { before(() => boom()); it("later", () => {}); });'},
        "a hook of test/a.js::a fails",
    ),
    "a throw under tape": (
        "node a.js",
        {"a.js": 'const test = require("tape"); test("bad", () => boom()); test("later");'},
        "tape stopped",
    ),
    "an error outside of RSpec's examples": (
        "rspec",
        {
            "spec/a_spec.rb": "RSpec.configure { |c| c.after(:suite) { raise } }\n"
            'RSpec.describe("a") { it { raise } }'
        },
        "outside of its examples",
    ),
    "a bail-out under prove": (
        "prove",
        {"t/a.t": 'use Test::More; ok(0); BAIL_OUT("no");'},
        "bailed out",
    ),
    "a panic in Go": ("go test", {"go.mod": "module a\n", "a_test.go": GO}, "later tests of a"),
    "a harness of a crate's own": ("cargo test", CRATE, "names no test"),
    "cargo without our shim": (
        'PATH=$(echo "$PATH" | tr : "\\n" | grep -v handrail-tests | paste -sd:) cargo test',
        CRATE,
        "stopped at the first target",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_says_why(tmp_path, name):
    command, files, why = CASES[name]
    project = Watched(tmp_path, files)
    project.link_node_modules("tape")
    run = project.run(command)
    assert (run.failed or run.unloaded) and not run.cut_short
    assert why in run.incomplete
