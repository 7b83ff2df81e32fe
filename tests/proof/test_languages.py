"""What is read from code, with no test run. test_controls.py runs what is written into it."""

import pytest

from handrail.proof import languages
from handrail.proof.languages import literals, rewrites
from handrail.proof.languages.cases import cases
from handrail.proof.languages.comparison import ChangedFile, acts_outside_bodies
from handrail.proof.languages.outline import Outline


def changed(path, old, new):
    return ChangedFile(path, old.encode(), new.encode())


def read(path, text):
    return languages.read(path, text.encode())


@pytest.mark.parametrize(
    "path, text, titles",
    [
        ("a.py", "class C:\n @d\n def f(s):\n  def g(): pass\nif X:\n def h(): 1", ["C.f", "h"]),
        (
            "a.js",
            "const f = () => 1; A.g = function () {}; x = {h() {}}; class C { i = () => {} }",
            ["f", "A.g", "h", "C.i"],
        ),
        ("a.tsx", "export class C { f(): T { return <b/> } }; on(() => 1)", ["C.f", "a callback"]),
        ("a.go", "package a\nfunc (r *T[X]) f() {}\nfunc g() {}", ["T.f", "g"]),
        ("a.rs", "impl A for B { fn f() {} }\n#[cfg(test)]\nmod t { fn g() {} }", ["B.f"]),
    ],
)
def test_an_outline_has_the_outermost_functions(path, text, titles):
    assert [function.title for function in Outline(read(path, text)).functions] == titles


@pytest.mark.parametrize(
    "path, old, new, is_code",
    [
        ("a.py", "def f():\n  return 1", '"""A."""\ndef f():\n    "B"\n    return 1  # c', False),
        ("a.py", "if a:\n  b()\nc()", "if a:\n  b()\n  c()", True),
        ("a.py", 'x = "a\\n"', 'x = "b\\n"', True),
        ("a.py", 'x = "# a"', 'x = "# b"', True),
        ("a.ts", "f(1)", "/** a */ f(\n1) // b", False),
        ("a.go", "package a\nvar x int", "// A.\npackage a\n\nvar x int // b\n", False),
        ("a.go", "package a\nvar x T", "package a\n//go:embed x\nvar x T", True),
        ("a.rs", "fn f() {}", "//! A.\n/// B.\nfn f() { /* c */ }", False),
    ],
)
def test_comments_docstrings_and_layout_are_no_code(path, old, new, is_code):
    assert changed(path, old, new).changes_code() == is_code


F, G = "def f(a):\n  return a\n", "def f(a):\n  return g(a)\n"


@pytest.mark.parametrize(
    "path, old, new, outside",
    [
        ("a.py", F, G, False),
        ("a.py", F, "from m import g\n" + G, False),
        ("a.py", "from m import h\n" + F, "from m import g, h\n" + G, False),
        ("a.py", F, "g = abs\n" + G, False),
        ("a.py", F, G.replace("(a):", "(a, b=1):"), False),
        ("a.py", F, F + "class C:\n  def g(s): pass", False),
        ("a.py", F, "import plugin\n" + G, True),
        ("a.py", "import slow\n" + F, G, True),
        ("a.py", "X = 1\n" + F, "X = 2\n" + G, True),
        ("a.py", F, "@cache\n" + G, True),
        ("a.py", F + "def h(): pass", G, True),
        ("a.py", F.replace("(a):", "(a=1):"), G.replace("(a):", "(a=2):"), True),
        ("a.js", "module.exports = { f };", "function g() {}\nmodule.exports = { f, g };", False),
        ("a.go", "", 'package a\nimport "os"\nfunc F() { os.Exit(1) }', False),
        ("a.rs", "struct A;", "#[derive(Clone)]\nstruct A;\nfn f() {}", True),
    ],
)
def test_what_comes_with_a_function_does_not_act_by_itself(path, old, new, outside):
    assert acts_outside_bodies([changed(path, old, new)]) == outside


def test_only_new_or_edited_statements_are_changed():
    old = "def f(a):\n  if a:\n    b()\n  c()\n"
    file = changed("a.py", old, old.replace("b()", "b(1)") + "  c()\n")
    assert [node.text() for node in file.functions[0].statements()] == ["b(1)", "c()"]


def test_a_rewrite_keeps_every_other_byte():
    start = b"\xef\xbb\xbf# caf\xe9 \xc3\xa9\r\ndef f():\r\n\t"
    file = ChangedFile("a.py", start + b"return '\xff'\r\n", start + b"return 2\r\n")
    assert rewrites.with_old_bodies(file) == start + b"return '\xff'\r\n"


@pytest.mark.parametrize(
    "body", [" return 1", '\n\t"Doc."', '\n  "Doc."; return 1', "\n  # a\n  @d\n  def g(): pass"]
)
def test_an_emptied_python_function_returns_none(body):
    outline, names = Outline(read("a.py", f"def f():{body}\n")), {}
    exec(rewrites.emptied(outline.code, outline.functions), names)
    assert names["f"]() is None
    assert names["f"].__doc__ == ("Doc." if "Doc." in body else None)


@pytest.mark.parametrize(
    "path, text, groups",
    [
        ("a.py", 'if a == "x" or (b, c) == (1, -2): f("y")', [["x"], ["1", "2"]]),
        ("a.py", '{"x": "y"}.get(a)\nT = {"z": 1}\nT[a]\nU = {"w": 1}', [["x"], ["z"]]),
        ("a.py", 'for a in ("x", "y"): b["z"] = a > 10', []),
        ("a.py", 'match a:\n case "x" | "y": pass', [["x", "y"]]),
        ("a.py", 'A = "x"\nif b == A: pass', [["x"]]),
        ("a.js", 'switch (a) { case "x": f("y") }; ["z"].includes(a)', [["x"], ["z"]]),
        (
            "a.go",
            "package a\nfunc f() { switch y { case 19, 21: g(y != 7) } }",
            [["19", "21"], ["7"]],
        ),
        ("a.rs", 'fn f() { match a { "x" => "y", _ => a == [1, 2] } }', [["x"], ["1", "2"]]),
    ],
)
def test_literals_that_are_compared_or_looked_up(path, text, groups):
    code = read(path, text)
    found = literals.compared(code, [code.root])
    assert [[literals.value(code, each) for each in group] for group in found] == groups


@pytest.mark.parametrize(
    "path, text, count",
    [
        ("a.py", "def test_a(s):\n assert f()\n s.assertEqual(f(), 1)\n f()", 2),
        ("a.py", "def test_a(s):\n assert True\n assert 2 == 2\n s.assertEqual(a, a)", 0),
        ("a.py", "def test_a():\n return\n assert f()", 0),
        ("a.py", "def same(a):\n assert a\ndef test_a():\n same(1)", 1),
        ("a.js", "it('a', (t) => { expect(f()).toBe(1); t.equal(a, b); t.end() })", 2),
        ("a.js", "test('a', () => { expect(true).toBe(true); assert.ok(true) })", 0),
        ("a.go", 'package a\nfunc TestA(t *T) { if f() { t.Fatal("no") }; same(t, 1); f() }', 2),
        ("a.rs", "#[test]\nfn a() { assert_eq!(f(), 1); assert!(true); }\nfn b() {}", 1),
    ],
)
def test_assertions_are_those_that_could_fail(path, text, count):
    (case,) = cases(read(path, text))
    assert case.assertions().total() == count


@pytest.mark.parametrize(
    "path, text, count",
    [
        ("a.py", "try: f()\nexcept KeyError: Exception\nexcept: pass", 1),
        ("a.py", "try: f()\nexcept Exception: raise\nwith suppress(Exception): f()", 1),
        ("a.js", "try {} catch {}; try {} catch (e) { throw e }; try {} catch (e) { next(e) }", 1),
        ("a.go", "package a\nfunc f() { defer func() { recover() }(); defer g() }", 1),
        ("a.rs", "fn f() { let _ = panic::catch_unwind(g); }", 1),
    ],
)
def test_a_catch_all_passes_nothing_on(path, text, count):
    assert len(read(path, text).catch_alls()) == count
