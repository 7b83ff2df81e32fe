"""What is read from a change's text: its sides, its suppressions and its patch for review."""

import pytest

from handrail.proof import inline, manifests
from handrail.proof.review import for_review
from handrail.proof.sides import Sides
from handrail.proof.suppressions import stand_ins, suppressions


class Trees:
    """A tree here is a mapping of paths to texts."""

    def files(self, tree):
        return list(tree)

    def read(self, tree, paths):
        return {path: tree[path].encode() for path in paths if path in tree}

    def mentioning(self, tree, words):
        return [path for path, text in tree.items() if any(word in text for word in words)]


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
    sides = Sides(Trees(), base=PROJECT, tree=PROJECT, command="make test")
    assert sides.of(path, PROJECT[path], PROJECT[path] + "\n") == side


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
        "x = 1  # noqa: E501",
        "// @ts-expect-error",
        "#[allow(dead_code)]",
        "warnings.simplefilter('ignore', DeprecationWarning)",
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
    assert suppressions({"a": "x  # noqa"}, {"b": "x  # noqa"}) == []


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
