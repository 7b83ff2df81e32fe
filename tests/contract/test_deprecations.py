import pytest

from handrail.contract.policy.deprecations import applies_to, find_deprecated, rule_problem
from handrail.records.facts import Hit
from handrail.records.specs import DeprecationRule


def rule(pattern=None, language="python", **rest):
    return DeprecationRule("new()", pattern, language=language, **rest)


def lines_hit(rule, text, added=None, path="a.py"):
    assert rule_problem(rule) is None
    return [hit.line for hit in find_deprecated([rule], path, text.encode(), added)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (rule(), "either pattern or regex"),
        (rule("old()", regex="old"), "either pattern or regex"),
        (rule("old()", None), "needs a language"),
        (rule("old()", "pyton"), "unknown language 'pyton'"),
        (rule(regex="old", language="cobol"), "unknown language"),
        (rule(regex="old("), "bad regex: missing )"),
        (rule(regex="old|"), "matches empty text"),
        (rule("old()", files=()), "covers nothing"),
        *[
            (rule(pattern, language), "not one whole piece")
            for language in ("python", "typescript", "go", "java")
            for pattern in ("", "$X.old(", "old())", "$X.", "a()\nb()", "$$$", "old('", "\ud800")
        ],
        (rule("$x.old()"), "not one whole piece"),
    ],
    ids=ascii,
)
def test_a_rule_that_cannot_match_is_refused(bad, cause):
    assert cause in rule_problem(bad)


@pytest.mark.parametrize(
    ("language", "path", "pattern", "program", "comment"),
    [
        ("bash", "a.sh", "old $X", "%s", "# old a"),
        ("c", "a.c", "old($X)", "void f() { int n = %s; }", "/* old(a) */"),
        ("cpp", "a.cc", "old($X)", "void f() { %s; }", "// old(a)"),
        ("csharp", "a.cs", "$X.old()", "class A { void f() { %s; } }", "// a.old()"),
        ("elixir", "a.ex", "old($X)", "%s", "# old(a)"),
        ("go", "a.go", "io.old($X)", "func f() { n := %s }", "// io.old(a)"),
        ("go", "a.go", "io.old", "func f() { n := %s(a) }", "// io.old"),
        ("java", "A.java", "$X.old()", "class A { void f() { %s; } }", "/* a.old() */"),
        ("java", "A.java", "@old", "%s class A {}", "// @old"),
        ("javascript", "a.jsx", "<old />", "f(%s)", "// <old />"),
        ("kotlin", "a.kt", "old($X)", "fun f() { %s }", "/* old(a) */"),
        ("lua", "a.lua", "old($X)", "%s", "-- old(a)"),
        ("php", "a.php", "old($X)", "<?php %s;", "// old(a)"),
        ("python", "a.py", "@old", "%s\ndef f(): pass", '"""@old"""'),
        ("python", "a.py", "class $X(old)", "%s: pass", "# class a(old): pass"),
        ("ruby", "a.rb", "File.old?($X)", "%s", "# File.old?(a)"),
        ("rust", "a.rs", "$X.old()", "fn f() { %s; }", "/// a.old()"),
        ("scala", "a.scala", "$X.old()", "object A { %s }", "/* a.old() */"),
        ("swift", "a.swift", "$X.old()", "%s", "/* a.old() */"),
        ("typescript", "a.tsx", "old($X)", "const b = <b>it's {%s}</b>;", "// old(a)"),
        ("typescript", "a.ts", "old($X)", "const b = <number>%s;", "// old(a)"),
        ("yaml", "a.yml", "old: $X", "%s", "# old: a"),
    ],
)
def test_code_trips_a_rule_and_comments_do_not(language, path, pattern, program, comment):
    text = f"{program % pattern.replace('$X', 'a')}\n{comment}\n"
    assert lines_hit(rule(pattern, language), text, path=path) == [1]
    assert lines_hit(rule(regex="old", language=None), text, path=path) == [1]


@pytest.mark.parametrize("old", [rule("old($$$)"), rule(regex=r"\s*old\([^)]*\)")])
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_added_code_counts(old, start, newline):
    lines = ["old('é😀')  # old()", "# old()", "old(", "  # why", "  1,", ")", "bolder = 1"]
    text = start + newline.join(lines)
    assert lines_hit(old, text) == [1, 3]
    assert lines_hit(old, text, {2, 4, 7}) == []
    assert lines_hit(old, text, [5, 6]) == [5]
    assert lines_hit(old, text, []) == []


def test_an_edit_inside_the_callback_of_an_old_use_is_not_a_new_use():
    text = "old(path, () => {\n  work();\n  old(1);\n});"
    assert lines_hit(rule("old($$$)", "javascript"), text, {2, 3}, "a.js") == [3]


def test_a_broken_file_is_still_searched():
    hits = find_deprecated([rule("old()")] * 2, "a.py", b"# \xff\x00\nold()\ndef (", None)
    assert hits == [Hit("no-depr-api", "a.py", 2, "use new()")]


def test_a_regex_searches_all_of_a_file_in_an_unknown_language():
    assert lines_hit(rule(regex="old$", language=None), "# old\r\nold\r\n", path="a.cfg") == [1, 2]


def test_language_and_files_both_narrow_a_rule():
    paths = ["a.py", "src/a.py", "src/a.js", "src/tool", "tool"]
    assert [path for path in paths if applies_to(rule("old()"), path)] == ["a.py", "src/a.py"]
    narrow = rule("old()", files=("/src/**",))
    assert [path for path in paths if applies_to(narrow, path)] == ["src/a.py", "src/tool"]
    assert lines_hit(narrow, "old()") == []
