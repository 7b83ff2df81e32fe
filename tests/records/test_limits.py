"""Past each limit, a process with little memory and little time refuses, and says why."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import handrail
from handrail.contract.templates.expressions import Expression, Template
from handrail.records import limits
from handrail.records.limits import MIB

STEP = "steps: {a: {run: make}}\n"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (400 * MIB, 400 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def capped(project, *args):
    ran = project.finish(project.spawn(*args, preexec_fn=cap), seconds=600)
    assert "Traceback" not in ran.err and "MemoryError" not in ran.out + ran.err
    return ran


def doubling(first, next):
    return f"x-0: &a0 {first}\n" + "".join(
        f"x-{n + 1}: &a{n + 1} {next.replace('@', f'*a{n}')}\n" for n in range(40)
    )


FILES = {
    "size": (STEP + "#" * limits.FILE_BYTES, "1 MiB"),
    "brackets": ("steps: " + "[" * 100_000, "nested deeper than the limit of 64"),
    "indents": ("".join(f"{' ' * n}a:\n" for n in range(900)), ":65: error: nested deeper"),
    "dashes": ("- " * 100_000, "nested deeper than the limit of 64"),
    "alias of itself": ("steps: &a [*a]", "nested deeper than the limit of 64"),
    "merge of itself": ("steps: &a {<<: *a}", "nested deeper than the limit of 64"),
    "aliases": (doubling("[1]", "[@, @]"), "than the limit of 200,000"),
    "merges": (doubling("{}", "{<<: [@, @]}"), "than the limit of 200,000"),
    "aliased text": (f"x-a: &a {'a' * 9999}\nx-b: [{'*a, ' * 999}]", "more text than the limit"),
    "type": (f"inputs: {{a: {'list(' * 999}string{')' * 999}}}\n{STEP}", "the limit of 64"),
    "named types": (
        "types:\n" + "".join(f"  t{n}: list(t{n + 1})\n" for n in range(400)) + STEP,
        "nested too deeply",
    ),
    "expression": (f"outputs: {{a: {'(' * 999}1{')' * 999}}}\n{STEP}", "nested too deeply"),
    "steps": ("steps:\n" + "".join(f"  s{n}: {{}}\n" for n in range(1001)), "the limit of 1,000"),
    "problems": ("".join(f"k{n}: 1\n" for n in range(600)) + STEP, "stopped at 500 problems"),
}


@pytest.mark.slow
def test_contracts_past_each_limit(project):
    paths = {name: project.contract(text, f"{name}.yaml") for name, (text, _) in FILES.items()}
    ran = capped(project, "check", "/dev/zero", *paths.values())
    assert ran.code == 2 and "/dev/zero:1: error: larger than the limit of 1 MiB" in ran.err
    for name, (_, said) in FILES.items():
        own = [line for line in ran.err.splitlines() if line.startswith(f"{paths[name]}:")]
        assert said in own[-1], name


def test_the_longest_contract_is_checked():
    steps = {f"s{n}": {"run": "make", "on_failure": {"to": "s0", "max": 1}} for n in range(1000)}
    assert len(handrail.load({"steps": steps}).steps) == limits.STEPS


@pytest.mark.parametrize("flag", [["--inputs", "/dev/zero"], ["-i", "a=@/dev/zero"]])
def test_an_endless_input_file(project, flag):
    ran = capped(project, *project.run_arguments("inputs: {a: string}\n" + STEP, *flag))
    assert ran.code == 2 and "/dev/zero: larger than the limit of 16 MiB" in ran.err


def test_a_yaml_file_is_refused_before_all_of_it_is_parsed(project, monkeypatch):
    monkeypatch.setattr(limits, "YAML_NODES", 100)
    with pytest.raises(handrail.ContractError, match=r":100: error: more keys and values"):
        handrail.load(project.contract("- 1\n" * 200 + "not: valid: yaml"))


BIG, MANY = "{% set s = 'a' * 10**7 %}", "{% for _ in range(99999) %}"
GROW = "{% set n = namespace(s=START) %}" + MANY + "{% set n.s = NEXT %}{% endfor %}{{ n.s ~ '' }}"
BOMBS = [
    "{{ 'a' * 10**10 }}",
    "{{ [[1] * 9999] * 9999 }}",
    "{{ 9 ** (9 ** 9) }}",
    "{{ ('f' * 10**6) | int(base=16) }}",
    "{{ 'a' | center(10**10) }}",
    "{{ '%999999999s' % 1 }}",
    "{{ '{:>999999999}'.format(1) }}",
    "{{ ('a' * 10**6).replace('a', 'a' * 10**6) }}",
    "{{ ('a' * 10**6) | replace(new='b' * 10**6, old='a') }}",
    "{{ range(9999) | join('a' * 10**6) }}",
    "{{ range(9999) | map('center', 10**6) | list }}",
    "{{ ('\\n' * 10**6) | indent(10**6, blank=true) }}",
    "{{ [1] | batch(10**10, 0) | list }}",
    "{{ 1 | round(10**9, 'ceil') }}",
    BIG + "{{ s | sort }}",
    BIG + MANY + "{{ s }}{% endfor %}",
    BIG + MANY + "{{ 'b' in s }}{% endfor %}",
    BIG + MANY + "{% set t = s[1:] %}{% endfor %}",
    BIG + "{{ range(9999) | map(attribute='x', default=s) | list }}",
    MANY + MANY + "{% endfor %}{% endfor %}",
    GROW.replace("START", "'a'").replace("NEXT", "n.s ~ n.s"),
    GROW.replace("START", "2").replace("NEXT", "n.s * n.s"),
    GROW.replace("START", "['a' * 999]").replace("NEXT", "[n.s, n.s]"),
]


@pytest.mark.slow
def test_template_bombs_fail_their_step_before_any_call(project):
    steps = {f"s{n}": {"goal": bomb} for n, bomb in enumerate(BOMBS)}
    contract = {"workspace": "none", "steps": {"all": {"parallel": steps}}}
    ran = capped(project, *project.run_arguments(json.dumps(contract) + "\n"))
    assert (ran.code, project.calls()) == (1, [])
    for name, step in steps.items():
        error = ran.steps[f"all[{name}].{name}"]["error"]
        assert error["code"] == "bad_expression" and "the limit of" in error["message"], step


@pytest.mark.slow
def test_large_ordinary_values_are_within_the_template_limits():
    patch = "+ a line\n" * 1_000_000
    assert (
        Template("Review {{ patch | trim }}", ()).text({"patch": patch}) == f"Review {patch[:-1]}"
    )
    lanes = [{"status": "succeeded", "output": {"found": [n]}} for n in range(limits.ITEMS)]
    found = "lanes | selectattr('status', 'eq', 'succeeded') | sum('output.found', start=[])"
    assert Expression(found, ()).value({"lanes": lanes}) == list(range(limits.ITEMS))


@pytest.mark.slow
def test_too_many_items(project):
    (items := project.folder / "items.json").write_text(json.dumps([0] * (limits.ITEMS + 1)))
    contract = """
        workspace: none
        inputs: {items: list(integer)}
        steps: {each: {for_each: inputs.items, steps: {a: {goal: Go}}}}
    """
    ran = capped(project, *project.run_arguments(contract, "-i", f"items=@{items}"))
    assert ran.error == "contract_error: too_many_items items=100001 limit=100000"
    assert project.calls() == []


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (json.dumps({"status": "success", "a": "a" * limits.ANSWER_BYTES}), "answer_too_large"),
        ('{"status": "success", "a": ' + "[" * 99_999 + "]" * 99_999 + "}", "too_deep"),
    ],
    ids=["size", "nesting"],
)
@pytest.mark.slow
def test_an_answer_past_a_limit(project, answer, code):
    project.script({"a": [{"answer": answer}]})
    contract = "workspace: none\nsteps: {a: {goal: Go, retries: 0}}"
    assert capped(project, *project.run_arguments(contract)).json["error"]["code"] == code


_PEAK = """
import resource, sys
from handrail.cli.main import main
main(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, file=sys.stderr)
"""


@pytest.mark.slow
def test_an_agent_that_prints_a_gigabyte_does_not_grow_our_memory(project):
    def run(size):
        contract = f"""
            workspace: none
            agents: {{loud: {{provider: command, run: head -c {size} /dev/zero}}}}
            steps: {{a: {{agent: loud, goal: Go, retries: 0}}}}
        """
        argv = [sys.executable, "-c", _PEAK, *map(str, project.run_arguments(contract))]
        ran = subprocess.run(argv, capture_output=True, text=True, preexec_fn=cap, timeout=600)
        return json.loads(ran.stdout)["error"]["code"], int(ran.stderr.split()[-1])

    (_, quiet), (code, loud) = run(1), run(2**30)
    assert code == "output_limit" and loud < quiet + 64 * MIB
    assert sum(path.stat().st_size for path in project.home.rglob("*")) < 32 * MIB


@pytest.mark.slow
def test_a_diff_past_the_limit_is_rolled_back(project):
    project.commit({"a.txt": "a\n"})
    project.script({"a": [{"sh": f"yes {'a' * 99} | head -c {limits.DIFF_BYTES + 1} > big.txt"}]})
    contract = """
        steps:
          a: {goal: Go, tools: [read, write], retries: 0, on_failure: look}
          look: {run: test ! -e big.txt}
    """
    ran = capped(project, *project.run_arguments(contract))
    assert ran.steps["a"]["error"]["code"] == "diff_too_large"
    assert ran.steps["look"]["status"] == "succeeded"


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.isupper():
            assert f" {value // MIB} MiB" in page if value % MIB == 0 else f" {value:,} " in page
