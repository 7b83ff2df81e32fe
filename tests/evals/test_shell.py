import random
import shutil
import subprocess

import pytest

from handrail.evals.read_only import harmful_command, is_read_only
from handrail.evals.shell import disallowed_command

ALLOWED = ["pytest", "git diff"]


@pytest.mark.parametrize(
    "script",
    [
        "",
        "pytest",
        "pytest -q 2>&1",
        "cd 'my app' && pytest tests/*.py || git diff --stat; pytest | git diff &",
        "pytest -k 'a; b && $(c) `d` > e' \"f | g$\" h\\;i",
        "pytest >/dev/null 2> /dev/null </dev/null",
        "pytest &>/dev/null && git diff",
        "# first; rm x\npytest \\\n  -q # rm x\n\n'git' \"diff\"",
        'pytest "$PWD/tests" ${HOME}/x',
    ],
)
def test_allowed(script):
    assert disallowed_command(script, ALLOWED) is None


@pytest.mark.parametrize("joint", [";", " && ", "||", " | ", "&", "\n", " # note \\\n", "|&"])
def test_names_the_first_part_that_is_not_covered(joint):
    assert disallowed_command(f"pytest{joint}rm -r x; curl y", ALLOWED) == "rm -r x"


@pytest.mark.parametrize(
    "script",
    [
        "pytest-evil",
        "./pytest",
        "git",
        "git difftool",
        "git -c core.pager=x diff",
        "'git diff'",
        "pytest $(rm x)",
        'pytest "$(rm x)"',
        'pytest "$\\\n(rm x)"',
        "pytest `rm x`",
        'pytest "`rm x`"',
        "pytest <(rm x)",
        "pytest ${X:=y}",
        "pytest $'\\''; rm x #'",
        "pytest $((1))",
        "(pytest)",
        "{ pytest",
        "pytest() { rm x; }",
        "PATH=. pytest",
        "pytest > out",
        "pytest 2>>out",
        "pytest >&out",
        "pytest >&1x",
        "pytest >/dev/null/../x",
        "pytest <<END\nx\nEND",
        "pytest 'open",
        "pytest \\",
        "pytest \0",
        "cd $(rm x)",
    ],
)
def test_refused(script):
    assert disallowed_command(script, ALLOWED) == script


@pytest.mark.parametrize(
    "script",
    ["cat a\\\n#; rm x", "cat \r#; rm x", "cat \\ #; rm x", "cat a\n\\rm x", "cat a\n\\\nrm x"],
)
def test_a_command_that_an_editor_s_parser_overlooks_is_seen(script):
    assert "rm x" in disallowed_command(script, ["cat"])
    assert not is_read_only(script)


def test_words_after_a_bash_only_redirection_are_a_command_in_sh():
    assert disallowed_command("pytest &>/dev/null rm x", ALLOWED) == ">/dev/null rm x"


def test_odd_entries_cover_only_themselves():
    entries = ["", " ", "make && rm x", "make > log"]
    assert disallowed_command("make", entries) == "make"
    assert disallowed_command("make > log", entries) is None
    assert disallowed_command("make > log2", entries) == "make > log2"


@pytest.mark.parametrize(
    "script",
    [
        "cat a.py | head -20; ls -la *.py && wc -l src/*.py",
        "cd src && rg -n --pretty 'def \\w+$' -g '*.py' lib/*.py 2>/dev/null || true",
        "nl -ba a.py | sed -n '1,80p;100,$p'",
        "sed -n '/^class A/,/^class [A-Z]/p' a.py",
        "sed -e 's/^a/b/g' a.py",
        "find . -name '*.py' -print0 | xargs -0 wc -l | sort -rn | uniq -c",
        "git --no-pager -C src log --oneline -5 -- a.py; git status -s; git branch --show-current",
        "awk 'NR>=3 && NR<=9 {print $1}' a.py",
        'for f in a b; do nl -ba "$f"; done',
        'for f in src/*.py\ndo\n  echo "== $f"; sed -n 1,40p "$f"\ndone',
        "if [ -f a ]; then wc -l < a; fi",
        "cat $(git ls-files '*.py' | head -3)",
        'cd "$(git rev-parse --show-toplevel)" && ls',
        'git ls-files | while read -r f; do wc -l "$f"; done',
        "/bin/cat a; printf '%s\\n' ---; test -f a",
    ],
)
def test_read_only(script):
    assert is_read_only(script)


@pytest.mark.parametrize(
    "script",
    [
        "cat a > b",
        "cat a | tee b",
        "cat $(rm a)",
        "./cat a",
        'cat "$(cat a; rm a)"',
        "cat > /tmp/a",
        "cat < /dev/tcp/127.0.0.1/1",
        "echo '$(cat ' ; rm a; echo ')'",
        "for PATH in .; do cat a; done",
        "for path in .; do cat a; done",
        "for f in -i; do sed $f 1d a; done",
        "for f in a; do read f; find . $f; done",
        "$(echo rm) a",
        "python -c 'print(1)'",
        "LD_PRELOAD=x cat a",
        "sed -i 1d a",
        "sed -n 1p a --in-place",
        "sed -n '1w b' a",
        "sed -n -e 1p -e '1e rm a' a",
        "sed 's/a/b/e' a",
        "sed 's/[/]/;s/w x/y/' a",
        "sed -f p a",
        "find . -delete",
        "find . -exec rm {} +",
        "find . -fprintf b x",
        "find . {-delete,-print}",
        "find *",
        "echo -delete; find . $_",
        'echo -delete; find . "$_"',
        "rg --pre=sh x",
        "sort -ro b a",
        "sort --out=b a",
        "uniq a b",
        "git commit",
        "git branch new",
        "git -c core.pager=x log",
        "git -C {.,commit} log",
        "git diff --output=b",
        "git grep -nOsh x",
        "awk '{print > \"b\"}' a",
        "awk 'BEGIN {system(\"rm a\")}'",
        "awk -f x a",
        "xargs rm",
        "xargs sort",
        "xargs -I cat rm",
        "printf -v PATH .",
        "test -v 'a[$(rm a)]'",
    ],
)
def test_not_read_only(script):
    assert not is_read_only(script)


FRAGMENTS = [
    *["cat", "cat ", "; cat ", "git diff ", "git ", "evil", " evil", "; evil", "\nevil", "x"],
    *[" ", " ", "\t", "\n", "\r", ";", "&", "&&", "|", "#", " #", "\\", "\\\n", "!", "=", "*"],
    *["'", "'", '"', '"', "$", "$x", "${x}", "$(evil)", "(evil)", "`evil`", "$'", "{", "}", ","],
    *[">", "<", " 2>&1", " >/dev/null", "&>/dev/null", "2", "<(evil)", "\\'", '\\"', "$$"],
    *["$(cat ", ")", " <<'E'\n", "\nE\n", " < x", "; do ", "; done", "; for x in "],
]


@pytest.mark.parametrize("refuse", [disallowed_command, harmful_command])
@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.slow
def test_a_real_shell_runs_nothing_else_for_an_accepted_script(shell, refuse, tmp_path):
    stubs, work, log = tmp_path / "bin", tmp_path / "work", tmp_path / "log"
    stubs.mkdir()
    work.mkdir()
    for name, record in {"cat": "cat", "git": "git $1", "evil": "evil"}.items():
        (stubs / name).write_text(f'#!/bin/sh\necho "{record}" >> "{log}"\n', encoding="utf-8")
        (stubs / name).chmod(0o755)
    rng = random.Random(shell)
    accepted = started = 0
    while accepted < 300:
        script = "cat " + "".join(rng.choices(FRAGMENTS, k=rng.randint(2, 9)))
        if "evil" not in script or refuse(script, ["cat", "git diff"]) is not None:
            continue
        accepted += 1
        log.write_bytes(b"")
        done = subprocess.run(
            [shutil.which(shell), "-c", script],
            cwd=work,
            env={"PATH": str(stubs)},
            input=b"",
            capture_output=True,
            timeout=20,
        )
        ran = log.read_text(encoding="utf-8").splitlines()
        started += bool(ran)
        assert set(ran) <= {"cat", "git diff"}, script
        assert b"not found" not in done.stderr, script
        assert not list(work.iterdir()), script
    assert started > 200
