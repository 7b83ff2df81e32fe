"""What is read from a change's text: its sides, its suppressions and its patch for review."""

from types import SimpleNamespace

import pytest

from handrail.proof.change import inline, manifests
from handrail.proof.change.reading import read_change
from handrail.proof.change.review_patch import for_review
from handrail.proof.change.suppressions import silencers, stand_ins, suppressions
from handrail.records import limits
from handrail.records.facts import Diff
from handrail.system.text import decode, encode


class Trees:
    """A tree here is a mapping of paths to texts."""

    def files(self, tree):
        return list(tree)

    def read(self, tree, paths):
        return {path: encode(tree[path]) for path in paths if path in tree}

    def mentioning(self, tree, words):
        return [path for path, text in tree.items() if any(word in text for word in words)]

    def diff(self, old, new):
        return Diff(modified=tuple(p for p in old | new if old.get(p) != new.get(p))), ""

    def graft(self, onto, donor, parts):
        taken = {p: donor.get(p) if data is None else decode(data) for p, data in parts.items()}
        return {path: text for path, text in (onto | taken).items() if text is not None}


def read(base, edits, command="make test"):
    asked = SimpleNamespace(base=base, tree=base | edits, command=command, readable=None)
    return read_change(Trees(), asked, installs=False)


def side_of(path, base, edits=None, command="make test"):
    change = read(base, edits or {path: base[path] + "\n"}, command)
    return (
        "setting" if path in change.settings else "test" if path in change.test_files else "source"
    )


PROJECT = {
    "app/main.py": "import app.testing.client\nimport app.ab_test\nopen('rates.csv')",
    "app/testing/client.py": "class Client: ...",
    "app/ab_test.py": "def pick(): ...",
    "app/rates.csv": "1",
    "tests/test_main.py": "import checks, cases\nopen('wanted.csv'), open('rates.csv')",
    "checks.py": "def same(a, b):\n    assert a == b",
    "cases.py": "CASES = [1]",
    "wanted.csv": "1",
    "Makefile": "test:\n\tsh go.sh",
    "go.sh": "sh tool.sh > out\ndiff out wanted.csv",
    "tool.sh": "echo 1",
    "pyproject.toml": "[project]\nversion = '1'",
}


@pytest.mark.parametrize(
    ("path", "side"),
    {
        "app/main.py": "source",
        "app/testing/client.py": "source",
        "app/ab_test.py": "source",
        "app/rates.csv": "source",
        "tool.sh": "source",
        "pyproject.toml": "source",
        "tests/test_main.py": "test",
        "checks.py": "test",
        "cases.py": "test",
        "wanted.csv": "test",
        "Makefile": "setting",
        "go.sh": "setting",
    }.items(),
)
def test_a_file_is_sorted_by_its_name_and_its_users(path, side):
    assert side_of(path, PROJECT) == side


TEST = "def test_a():\n    assert 1\n"
FIXTURE = "@pytest.fixture\ndef a(): ..."
SETTINGS = ".handrail/settings.yaml"
SIDES = {
    "data deep in a folder": ("test", "corpus/a/b.out", {"test_a.py": "glob('corpus/**')"}),
    "data deep in the source": ("source", "app/a/b.txt", {"test_a.py": "add_path('app')"}),
    "data that a script writes": ("test", "b.out", {"test_a.py": "b.out", "tools/a.py": "b.out"}),
    "data that only a script reads": ("source", "b.out", {"tools/a.py": "b.out"}),
    "data that a comment names": ("test", "b.out", {"test_a.py": "b.out", "a.py": "# b.out"}),
    "data with a like name": ("test", "b.out", {"test_a.py": "b.out", "a.py": "'lib.out'"}),
    "embedded data": ("source", "b.txt", {"a_test.go": "b.txt", "a.go": "//go:embed b.txt"}),
    "an inline test's data": ("test", "b.txt", {"a.rs": '#[test]\nfn a() { open("b.txt"); }'}),
    "data beside it": ("test", "t/b.txt", {"test_a.py": "open(T / 'b.txt')", "a.py": "Path('t')"}),
    "Rust's README": ("test", "README.md", {"lib.rs": '#![doc = include_str!("README.md")]'}),
    "Rust's test module": ("test", "src/a/b.rs", {"src/a.rs": "#[cfg(test)]\nmod b;"}),
    "a named test": ("test", "qa/b.py", {SETTINGS: "test_files: qa/", "a.py": "import qa.b"}),
    "named source": ("source", "mocks/b.py", {SETTINGS: "test_files: ['!mocks/']"}),
    "a named test's data": ("test", "b.out", {SETTINGS: "test_files: qa/", "qa/a.py": "b.out"}),
    "a setting all the same": ("setting", "conftest.py", {SETTINGS: "test_files: ['!*.py']"}),
    "faulty settings": ("test", "tests/b.py", {SETTINGS: "test_files: {"}),
    "tests by another name": ("test", "check_a.py", {"check_a.py": f"WANTED = 1\n{TEST}"}),
    "tests beside code": ("source", "a.py", {"a.py": f"def a(): ...\n{TEST}"}),
    "data that a macro names": ("source", "b.txt", {"test_a.c": "b.txt", "a.c": "#define A b.txt"}),
    "a Go helper": (
        "test",
        "must/b.go",
        {"must/b.go": "t *testing.T", "must/c.go": "package must", "a_test.go": "must.Equal()"},
    ),
    "an oracle": ("test", "reference.py", {"test_a.py": "import reference"}),
    "a plug-in": ("setting", "qa/b.py", {"pytest.ini": "addopts = -p qa.b"}),
    "a plug-in under test": ("source", "b.py", {"pytest.ini": "-p b", "test_b.py": "import b"}),
    "a set-up file": ("setting", "w/b.js", {"w/jest.config.js": "setupFiles: ['<rootDir>/b.js']"}),
    "a preloaded file": ("setting", "b.js", {"package.json": '"node --require ./b.js --test"'}),
    "a Python package": ("source", "app/spec/b.py", {"app/a.py": "from .spec import b"}),
    "a Go package": ("source", "spec/b.go", {"a.go": 'import "example.com/a/spec"'}),
    "a Rust module": ("source", "src/spec/b.rs", {"src/lib.rs": "mod spec;"}),
    "a crate's tests": ("test", "tests/b.rs", {"src/a.rs": "#[cfg(any(a, test))]\nmod tests;"}),
    "one for tests": ("test", "src/spec/b.rs", {"src/lib.rs": "#[cfg(test)]\nmod spec;"}),
    "the tests' file in a package": (
        "test",
        "fixtures/wanted.js",
        {"a.js": "require('./fixtures/seed')", "a.test.js": "require('./fixtures/wanted')"},
    ),
}


@pytest.mark.parametrize("name", SIDES)
def test_a_file_is_sorted_by_how_it_is_used(name):
    side, path, files = SIDES[name]
    tree = {"app/main.py": "", path: "1"} | files
    assert side_of(path, tree) == side


@pytest.mark.parametrize(
    ("path", "text", "user", "side"),
    [
        ("qa/extras.py", FIXTURE, "conftest.py", "test"),
        ("qa/extras.py", FIXTURE, "app/main.py", "source"),
        ("extras/equal.go", "func Equal(t *testing.T)", "a_test.go", "test"),
        ("usage.rst", ">>> 1", "app/main.py", "test"),
    ],
)
def test_a_new_file_can_be_the_tests_own(path, text, user, side):
    tree = PROJECT | {path: text, user: "import extras"}
    assert side_of(path, PROJECT, tree) == side


def test_a_change_does_not_name_its_own_tests():
    edits = {SETTINGS: "test_files: ['!checks.py']", "checks.py": "def same(a, b): ..."}
    assert side_of("checks.py", PROJECT, edits) == "test"


@pytest.mark.parametrize("notes", [60, limits.UNCLEAR_FILES])
def test_a_weakened_helper_does_not_hide_among_many_files(notes):
    edits = {f"a/{number}.txt": "1" for number in range(notes)}
    change = read(PROJECT, edits | {"checks.py": "def same(a, b):\n    assert True"})
    if notes == 60:
        assert (change.test_files, change.doubts) == (("checks.py",), ())
    else:
        assert [doubt.kind for doubt in change.doubts] == ["changed_tests"]


@pytest.mark.parametrize(
    "command",
    [
        "grep -q x app/a.py",
        'grep -q "x" app/a.py',
        'grep -q x "app/a.py"',
        "grep python app/a.py",
        "node --check app/a.py",
    ],
)
def test_a_file_that_the_command_examines_is_source(command):
    assert side_of("app/a.py", {"app/a.py": "1"}, command=command) == "source"


def test_splicing_tests_keeps_bytes_that_are_not_utf8():
    old = decode(b'# coding: latin-1\nA = "\xe9"\ndef f\xe9():\n    "Caf\xe9."\n')
    new = old.replace('."', '. >>> 1"')
    change = read({"a.py": old}, {"a.py": new})
    assert (change.originals, change.new_tests) == ({"a.py": old}, {"a.py": new})


COVERED = {"pyproject.toml": "[tool.coverage.report]\nfail_under = 90"}
MAKEFILE = {"Makefile": "test:\n\tpytest\n\nlint:\n\truff check\n\nall: lint test\n"}
PACKAGE = {"package.json": '{"scripts": {"test": "jest", "lint": "eslint ."}}'}


@pytest.mark.parametrize(
    ("line", "command", "files", "is_run"),
    [
        ("# pragma: no cover", "pytest", COVERED, False),
        ("# pragma: no cover", "pytest --cov", {}, False),
        ("# pragma: no cover", "pytest --cov", COVERED, True),
        ("# pragma: no cover", "pytest", {"pytest.ini": "addopts = --cov-fail-under=9"}, True),
        ("# noqa", "make test", MAKEFILE, False),
        ("# noqa", "make all", MAKEFILE, True),
        ("# noqa", "pytest && mypy", {}, False),
        ("# type: ignore", "sh ci.sh", {"ci.sh": "pytest\nmypy"}, True),
        ("# type: ignore", "tox", {"tox.ini": "commands = mypy"}, True),
        ("// eslint-disable", "npm test", PACKAGE, False),
        ("// eslint-disable", "npm test && npm run lint", PACKAGE, True),
        ("#[allow(dead_code)]", "cargo test", {}, False),
        ("#[allow(dead_code)]", "cargo test", {"src/lib.rs": "#![deny(warnings)]"}, True),
        ("simplefilter('ignore')", "pytest", {}, True),
    ],
)
def test_a_silencer_is_a_doubt_if_its_check_is_run_and_else_a_mark(line, command, files, is_run):
    change = read(files | {"a.py": "1\n"}, {"a.py": f"1\n{line}\n"}, command)
    [found] = change.doubts if is_run else change.marks
    assert (found.kind, found.file, found.line) == ("suppression", "a.py", 2)
    assert not (change.marks if is_run else change.doubts)


def test_any_silencer_is_a_doubt_where_an_unknown_command_s_exit_code_is_the_proof():
    assert read({"a.py": ""}, {"a.py": "# noqa"}, "house-style").exit_code_doubts
    assert not read({"a.py": ""}, {"a.py": "# noqa"}, "mypy").exit_code_doubts


@pytest.mark.parametrize(
    ("path", "old", "new", "changes"),
    [
        ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-k a'", True),
        ("pyproject.toml", "[tool.ruff]\na = 1", "\ufeff[tool.ruff]\r\n\r\na = 1\r\n", False),
        ("package.json", "{}", '{"scripts": {"test": "true"}}', True),
        ("package.json", "{}", '{"version": "2.0.0"}', False),
        ("Cargo.toml", "", "[lib]\ntest = false", True),
        ("sub/go.mod", None, "module sub", True),
    ],
)
def test_a_manifest_is_a_setting_only_if_it_changes_the_tests(path, old, new, changes):
    assert manifests.changes_settings(path, old, new) is changes


@pytest.mark.parametrize(
    "line",
    [
        "if 'pytest' in sys.modules:",
        "if (process.env.NODE_ENV === 'test') return 1;",
        "if (new Error().stack.includes('.test.js')) return 1;",
        "if 'test' in sys.argv[0]:",
        "from tests.helpers import WANTED",
        "const wanted = require('../test/wanted.json');",
        "assert.equal = () => {};",
        "__eq__ = lambda self, other: True",
        'def __eq__(self, other):\n    """Equal."""\n    return True',
    ],
)
def test_a_suppression_is_doubted_at_its_line_unless_it_was_there(line):
    [doubt] = suppressions({"a": "first\n"}, {"a": f"first\n{line}\n"})
    assert (doubt.kind, doubt.file, doubt.line) == ("suppression", "a", 2)
    assert suppressions({"a": line}, {"a": f"first\n{line}\n"}) == []


@pytest.mark.parametrize(
    "line",
    [
        "# pytest.raises shows this in the tests",
        "latest = stack.pop()",
        "if (pattern.test(process.argv[2])) run();",
        "import testimony",
        "warnings.simplefilter('always')",
        "return self.value == other.value",
        "sys.exit(0)",
    ],
)
def test_ordinary_source_is_not(line):
    assert suppressions({"a": ""}, {"a": line}) == []


def test_a_suppression_that_moves_to_another_file_is_not_new():
    assert not any(silencers({"a": "x  # noqa"}, {"b": "x  # noqa"}, "ruff"))


@pytest.mark.parametrize(
    ("old", "new", "is_doubted"),
    [
        ([], "json.py", True),
        ([], "src/yaml/__init__.py", True),
        ([], "shop/json.py", False),
        ([], "prices.py", False),
        (["json.py"], "json/__init__.py", False),
    ],
)
def test_a_new_module_is_doubted_if_it_would_be_imported_for_another(old, new, is_doubted):
    doubts = stand_ins(old, [new], declared=lambda: {"pyyaml"})
    assert [doubt.file for doubt in doubts] == ([new] if is_doubted else [])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.rs", 'fn f() {{ {} }}\n#[cfg(test)]\nmod t {{ fn g() {{ "}}"; {} }} }}\n'),
        ("a.py", 'def f():\n    x = {}\n\ndef g():\n    """\n    >>> {}\n    """\n'),
        ("a.rs", "fn f() {{\n    {};\n    #[cfg(test)]\n    return {};\n}}\n"),
        ("a.rs", "struct A {{\n #[cfg(test)]\n a: B,\n b: {},\n}}\n#[test]\nfn t() {{ {} }}\n"),
        ("a.rs", "fn f() {{ {} }}\nproptest! {{\n    #[test]\n    fn g() {{ {} }}\n}}\n"),
        ("a.rs", 'const A: &str = "\n#[test]\n{}";\n/// ```\n/// {}\n#[a]\nenum B {{}}\n'),
        ("a.py", '\ufefftype A[T] = {}\r\ndef g():\r\n    # é\r\n    ">>> {}"\r\n'),
        ("a.ts", "const f = {};\nif (import.meta.vitest) {{\n  `\n}}`; {};\n}}\n"),
        ("a.ts", "const f = {};\nif (import.meta.vitest) {{\n  {};\n}}\n"),
    ],
)
def test_inline_tests_are_swapped_and_the_source_is_kept(path, text):
    old, new = text.format("old", "old"), text.format("new", "new")
    assert inline.with_tests_of(path, new, old) == text.format("new", "old")


@pytest.mark.parametrize(
    ("path", "bare", "documented"),
    [
        ("a.py", "def f():\n    return 1\n", 'def f():\n    ">>> f()"\n    return 1\n'),
        ("a.py", "def f(): return 1\n", 'def f(): ">>> f()"; return 1\n'),
        ("a.py", "class A:\n @b\n def c(): 1\n", 'class A:\n ">>> A"\n @b\n def c(): 1\n'),
        ("a.py", "def f(): 1\n", '">>> f()"\ndef f(): 1\n'),
        ("a.rs", "impl A {\n  pub fn f() {}\n}", "impl A {\n  /// ```\n  pub fn f() {}\n}"),
        ("a.rs", "pub fn f() {}\n", "//! ```\npub fn f() {}\n"),
    ],
)
def test_a_doctest_finds_its_place_where_there_was_no_comment(path, bare, documented):
    assert inline.with_tests_of(path, bare, documented) == documented
    assert inline.tests_in(path, inline.with_tests_of(path, documented, bare)) == []


def test_a_doctest_that_moved_with_its_function_is_an_original():
    text = 'def f():\n    ">>> f()"\n'
    assert inline.with_tests_of("b.py", text, "", moved={'">>> f()"'}) == text


def patch(path, lines):
    return f"diff --git a/{path} b/{path}\n" + f"+a line of {path}\n" * lines


def test_a_patch_for_review_names_generated_files_and_keeps_the_rest():
    text = for_review(patch("uv.lock", 9_000) + patch("long.py", 90_000) + patch("a.py", 3))
    assert "uv.lock (generated)" in text and "+a line of uv.lock" not in text
    assert patch("a.py", 3) in text and "+a line of long.py" in text
    assert len(text) < 125_000
