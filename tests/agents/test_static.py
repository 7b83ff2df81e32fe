import gc
import json
import threading

import pytest

from handrail.agents.base import AgentRequest
from handrail.agents.registry import provider_named
from handrail.agents.static import host
from handrail.records.envelope import ContractId, Envelope
from handrail.records.failures import Stopped
from handrail.records.specs import AgentSpec, Permissions
from handrail.system.process import Launcher


def tangled(name, depth):
    branches = "".join(f"{' ' * n}if {name}{n}:\n" for n in range(1, depth + 1))
    return f"def {name}():\n{branches}{' ' * depth} return 1\n"


def make(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    return root


def analyse(root, files):
    return host.analyse(make(root, files), ".", [])


def places(answer):
    return [(found["kind"], found["path"], found["line"]) for found in answer["findings"]]


def request(tmp_path, checkout, item, timeout=60, **input_):
    contract = ContractId("audit", 1, "")
    envelope = Envelope(
        "h", "r", contract, "s", 1, None, "a", "", [], [], [], 0, input_, item, {}, []
    )
    launcher = Launcher(tmp_path / "run", threading.Event())
    agent, env = AgentSpec("static", "static"), {"PYTHONPATH": str(checkout)}
    return AgentRequest(envelope, agent, Permissions(), {}, checkout, env, timeout, launcher)


@pytest.mark.parametrize(
    ("item", "read"), [("my é", ["my é/a.py"]), (None, ["lizard.py", "my é/a.py"])]
)
def test_a_call_reads_its_scope_and_runs_none_of_it(tmp_path, item, read):
    files = {"my é/a.py": tangled("a", 7), "my é/sub/b.py": "", "lizard.py": "raise SystemExit(9)"}
    root = make(tmp_path / "tree", files)
    result = provider_named("static").call(request(tmp_path, root, item, scopes=["my é/sub"]))
    answer = json.loads(result.text)
    assert (answer["status"], answer["files_read"], answer["files_modified"]) == (
        "success",
        read,
        [],
    )
    assert places(answer) == [("risk", "my é/a.py", 1)]
    assert (result.usage.tokens, result.usage.usd) == (0, 0)
    assert len([path for path in root.rglob("*") if path.is_file()]) == len(files)


def test_a_call_is_supervised(tmp_path):
    call = provider_named("static").call
    assert call(request(tmp_path, tmp_path, ".", timeout=0.001)).failure.code == "provider_timeout"
    assert call(request(tmp_path, None, ".")).failure.class_ == "blocked"
    stopped = request(tmp_path, tmp_path, ".")
    stopped.launcher.stop.set()
    with pytest.raises(Stopped):
        call(stopped)


@pytest.mark.parametrize("scope", ["gone", "..", "/"])
def test_a_scope_outside_the_checkout_fails(tmp_path, scope):
    assert host.analyse(tmp_path, scope, [])["status"] == "failed"


def test_the_worst_three_come_first_and_tests_are_left_out(tmp_path):
    files = {f"d{depth}.py": tangled("f", depth) for depth in (2, 7, 8, 9, 10)}
    files |= {path: tangled("f", 20) for path in ("tests/a.py", "test_a.py", "vendor/a.py")}
    assert places(analyse(tmp_path, files)) == [("risk", f"d{n}.py", 1) for n in (10, 9, 8)]


@pytest.mark.parametrize(
    ("path", "program"),
    [
        ("a.c", "int f(int a) {\n%s}"),
        ("a.go", "func f(a bool) {\n%s}"),
        ("A.java", "class A { void f() {\n%s} }"),
        ("a.mts", "function f(a: number) {\n%s}"),
        ("a.rs", "fn f(a: bool) {\n%s}"),
    ],
)
def test_other_languages_with_a_bom_and_crlf(tmp_path, path, program):
    text = "\ufeff\n\n" + program % ("if (a) {\n" * 7 + "}" * 7)
    answer = analyse(tmp_path, {path: text.replace("\n", "\r\n")})
    assert places(answer) == [("risk", path, 3)]
    assert "cognitive complexity 28" in answer["findings"][0]["text"]


TRY = "try:\n    f()\nexcept"
STEPS = "".join(f"    x{n} = step(x, {n})\n" for n in range(9))


@pytest.mark.parametrize(
    ("suffix", "slip", "near_miss", "line", "words"),
    [
        ("py", f"{TRY} Exception:\n    pass", f"{TRY} OSError:\n    pass", 3, "discards every"),
        ("py", f"{TRY}:\n    pass", f"{TRY}:\n    pass  # at exit", 3, "discards every"),
        ("py", f"{TRY}:\n    g()", f"{TRY}:\n    raise", 3, "bare `except:`"),
        ("py", "def f(a=[]):\n a.append(1)", "def f(a=[]):\n g(a)", 1, "default of `a`"),
        ("py", "\nimport os", "import os\nos.sync()", 2, "`os` is imported"),
        ("py", "def f(a,b,c,d,e,f,g,h): 1", "def f(a,*,b,c,d,e,f,g,h): 1", 1, "8 arguments"),
        ("py", "def f(a,b,c,d,e,f,g,h,): 1", "def f(a,b,c,d,e,f,g,/,): 1", 1, "8 arguments"),
        ("py", "def f(a,b,c,d,e,f,g,h,*i): 1", "def f(cls,b,c,d,e,f,g,h,**i): 1", 1, "8 arg"),
        ("py", f"def f():\n{STEPS}def g():\n{STEPS}", f"def f():\n{STEPS}", 12, "repeat a.py:2"),
        (
            "js",
            "try {\n} catch (e) {\n}",
            "try {\n} catch (e) { /* optional */ }",
            2,
            "empty catch",
        ),
        ("go", "// FIXME: leaks on error", "// FIXME", 1, "leaks on error"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_quick_wins(tmp_path, suffix, slip, near_miss, line, words):
    answer = analyse(tmp_path, {f"a.{suffix}": slip + "\n"})
    assert places(answer) == [("quick_win", f"a.{suffix}", line)]
    assert words in answer["findings"][0]["text"]
    assert analyse(tmp_path, {f"a.{suffix}": near_miss + "\n"})["findings"] == []


def test_one_function_gets_one_finding(tmp_path):
    text = tangled("f", 7) + " try: g()\n except: pass\n" * 3
    assert places(analyse(tmp_path, {"a.py": text})) == [("risk", "a.py", 1)]


def test_machine_made_files_are_counted_and_not_analysed(tmp_path):
    (tmp_path / "link.py").symlink_to(__file__)
    files = {
        "a.py": "x = 1",
        "made.py": "# Generated by protoc\n" + tangled("f", 9),
        "vendor/a.py": tangled("f", 9),
        "binary.py": "\0" + tangled("f", 9),
        "bundle.js": "function f(){if(a){b()}};" * 100_000,
    }
    answer = analyse(tmp_path, files)
    assert (answer["status"], answer["files_read"], answer["findings"]) == ("success", ["a.py"], [])
    assert "1 vendored or built; 3 generated, minified or binary" in answer["summary"]


@pytest.mark.parametrize(
    ("start", "is_read"),
    [
        ("// Code generated by stringer; DO NOT EDIT.", False),
        ("# Licence\n" * 20 + "# @generated", False),
        ('"""\nThis file is automatically generated.\n"""', False),
        ("# Auto-generated by tools/tokens.py", False),
        ('"""Checks the tokens generated by the server, and auto-generated ids."""', True),
        ("# Generated reports are kept for a week.", True),
        ('MARKS = (\n    "@generated",\n    "DO NOT EDIT",\n)', True),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_only_a_header_marks_a_file_as_generated(tmp_path, start, is_read):
    assert bool(analyse(tmp_path, {"a.py": f"{start}\nx = 1\n"})["files_read"]) == is_read


@pytest.mark.parametrize(
    ("limit", "value", "why"),
    [
        ("FILE_BYTES", 2048, "1 over 2 KiB"),
        ("SCOPE_BYTES", 1, "1 past the limit"),
        ("SCOPE_FILES", 1, "1 past the limit"),
        ("FILE_CPU_SECONDS", 0.05, "1 not parsed"),
    ],
)
def test_code_past_a_limit_makes_the_answer_partial(tmp_path, monkeypatch, limit, value, why):
    analyse(tmp_path, {"a.py": "x = 1\n"})
    monkeypatch.setattr(host, limit, value)
    gc.collect()  # a full collection in the midst of the small file would use up its time
    answer = analyse(tmp_path, {"b.py": "x = 1\n" * 80_000})
    assert (answer["status"], answer["files_read"]) == ("partial", ["a.py"])
    assert why in answer["summary"]


def test_a_scope_that_cannot_be_analysed_is_not_a_success(tmp_path):
    answer = analyse(tmp_path, {"a.hs": "main = pure ()"})
    assert (answer["status"], answer["files_read"]) == ("partial", ["a.hs"])
    assert "1 in a language that is not analysed" in answer["summary"]


def test_a_scope_with_no_source_has_missed_nothing(tmp_path):
    assert analyse(tmp_path, {"package.json": "{}"})["status"] == "success"


@pytest.mark.parametrize(
    ("path", "function", "parameter"),
    [
        ("a.py", "def f%d(\n%s):\n    return 1\n", "    p%d: int | None = None,\n"),
        ("a.ts", "function f%d(\n%s) {\n  return 1\n}\n", "  p%d: number | null = null,\n"),
        ("a.py", "def f%d(**a):\n    return g(\n%s)\n", "        p%d=p%d,\n"),
    ],
)
def test_a_shared_parameter_list_is_no_clone(tmp_path, path, function, parameter):
    shared = "".join(parameter.replace("%d", str(n)) for n in range(20))
    text = function % (1, shared) + function % (2, shared)
    assert "repeat" not in str(analyse(tmp_path, {path: text})["findings"])


def test_a_function_is_as_long_as_its_span_and_starts_at_its_name(tmp_path):
    hook = "  useEffect(() => {\n    if (a) {\n      go%d()\n    }\n  });\n"
    hooks = "".join(hook % n for n in range(30))
    text = f"\nconst Page = ({{\n  a,\n  b,\n}}: Props) => {{\n{hooks}}};\n"
    answer = analyse(tmp_path, {"a.tsx": text})
    assert places(answer) == [("risk", "a.tsx", 2)]
    assert "`Page` is 155 lines long" in answer["findings"][0]["text"]
