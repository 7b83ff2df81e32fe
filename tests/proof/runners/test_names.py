"""A test keeps its name from run to run, and from tree to tree."""

import json

import pytest
from support.watched import Watched

pytestmark = pytest.mark.real_runner


@pytest.mark.parametrize(
    ("are_named", "failing"),
    [(True, "a.test.js::[web] mul"), (False, "a.test.js::mul #2")],
)
def test_a_file_in_two_jest_projects(tmp_path, are_named, failing):
    sides = [{"globals": {"SIDE": side}, "displayName": side} for side in ("server", "web")]
    if not are_named:
        sides = [{"globals": side["globals"]} for side in sides]
    files = {
        "package.json": json.dumps({"jest": {"projects": sides}}),
        "a.test.js": 'test("mul", () => expect(SIDE).toBe("server"));',
    }
    project = Watched(tmp_path, files)
    assert list(project.run("jest -i").failed) == [failing]
    assert list(project.run("jest -i", only=[failing]).failed) == [failing]  # which now goes first


def test_a_file_in_two_tox_environments(tmp_path):
    test = "import os, unittest\nclass A(unittest.TestCase):\n"
    test += "    def test_it(self): assert os.environ['TOX_ENV_NAME'] == 'one'\n"
    tox = "[tox]\nenv_list = one,two\n[testenv]\nskip_install = true\ncommands = python -m unittest"
    run = Watched(tmp_path, {"test_a.py": test, "tox.ini": tox}).run("tox -p")
    assert run.passed == ("test_a::[one] A.test_it",) and not run.incomplete
    assert list(run.failed) == ["test_a::[two] A.test_it"]


def test_a_title_that_looks_like_a_twins_can_be_narrowed_to(tmp_path):
    project = Watched(tmp_path, {"test/a.js": 'it("[x] bug #2", () => {}); it("other", () => {});'})
    name = "test/a.js::[x] bug #2"
    assert project.run("mocha", only=[name]).passed == (name,)


def test_doctests_in_two_sections(tmp_path):
    lib = "/// ```compile_fail\n/// no\n/// ```\n/// ```\n/// panic!();\n/// ```\npub fn f() {}\n"
    crate = '[package]\nname = "a"\nedition = "2024"\n'
    files = {"Cargo.toml": crate, "src/lib.rs": lib, "tests/all.rs": "#[test] fn good() {}"}
    project = Watched(tmp_path, files)
    run = project.run("cargo test")
    assert run.passed == ("all (tests/all.rs)::good", "a (doc)::src/lib.rs - f")
    assert list(run.failed) == ["a (doc)::src/lib.rs - f #2"] and not run.incomplete
    narrowed = project.run("cargo test", only=list(run.failed))
    assert list(narrowed.failed) == list(run.failed) and narrowed.passed == run.passed[1:]


def test_rspec_examples_with_no_description_in_a_random_order(tmp_path):
    spec = 'RSpec.describe(1) { it { is_expected.to eq 1 }; it { raise }; it("a") {}; it("a") { raise } }'  # noqa: E501
    project = Watched(tmp_path, {"spec/a_spec.rb": spec})
    for seed in (1, 2):
        failed = project.run(f"rspec --seed {seed}").failed
        assert [name.partition(" > ")[2] for name in failed] == ["example 2", "a #2"]
