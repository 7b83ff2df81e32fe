"""A checkout installs nothing into the user's Python, and imports nothing from their tree."""

import hashlib
import os
import subprocess
import sys

import pytest
from support.harness import handrail
from support.wheels import BACKEND, wheel

from handrail.records.specs import Command
from handrail.system.environment import child_environment

CONDA = ["python=3.12", "pip=26.2.1", "uv=0.12.21", "poetry=2.5.1"]
WHERE = "python -c 'import shop; print(shop.__file__)'"
SHOP = "mkdir -p src/shop; echo 'total = 1' > src/shop/__init__.py; echo .venv > .gitignore"


def venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def put_first(monkeypatch, prefix):
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")


def said_in_checkout(bench, script, pass_env=(), **spec):
    workspace = bench.workspace(**spec)
    with workspace.checkout(workspace.snapshot().tree, bench.launcher) as checkout:
        said = bench.sh(script, checkout.path, child_environment(checkout.env, pass_env))
        return said.replace(str(checkout.path), "CHECKOUT")


@pytest.mark.parametrize("spec", [{}, {"setup": (Command("true"),)}])
def test_any_python_gets_a_prefix_in_the_checkout(bench, monkeypatch, spec):
    bench.commit()
    (bench.folder / "bin").mkdir()
    (bench.folder / "bin/python").write_text(f'#!/bin/sh\nexec {sys._base_executable} "$@"')
    (bench.folder / "bin/python").chmod(0o755)
    put_first(monkeypatch, bench.folder)
    ask = """python -Ic 'import sysconfig; print(sysconfig.get_path("purelib"))'; ls -A"""
    target, *names = said_in_checkout(bench, ask, **spec).split()
    assert target.startswith("CHECKOUT/") and ".handrail-venv" not in names


def test_a_pip_that_is_run_by_its_path_is_diverted_unless_the_checkout_made_it(bench):
    bench.commit("echo 'import sys; print(sys.prefix)' > pip.py")
    venv(bench.folder / "mine")
    script = f"{bench.folder}/mine/bin/python -m pip; cd {bench.folder}; "
    script += "python -m venv --without-pip new; cd - > /dev/null; "
    mine, new = said_in_checkout(bench, f"{script} {bench.folder}/new/bin/python -m pip").split()
    assert mine.startswith("CHECKOUT/") and new == f"{bench.folder}/new"


@pytest.mark.parametrize("installed", ["a copy", "a copied copy", "another worktree"])
def test_the_project_is_imported_from_the_checkout(bench, monkeypatch, installed):
    bench.commit(SHOP)
    prefix = bench.repo / ".venv" if installed == "a copied copy" else bench.folder / "env"
    packages = venv(prefix)
    if installed == "another worktree":
        bench.sh(f"git worktree add -q ../other; echo {bench.folder}/other/src > {packages}/a.pth")
    else:
        bench.sh(f"cp -r src/shop {packages}")
    put_first(monkeypatch, prefix)
    said = said_in_checkout(bench, f"{WHERE}; PYTHONPATH=. {WHERE}", copy=("auto",))
    assert said.split() == ["CHECKOUT/src/shop/__init__.py"] * 2


def test_a_dependency_that_only_shares_a_name_is_left_alone(bench, monkeypatch):
    bench.commit(SHOP)
    bench.sh("mkdir shop; cd shop; touch __init__.py a.py b.py", venv(bench.folder / "env"))
    put_first(monkeypatch, bench.folder / "env")
    assert said_in_checkout(bench, WHERE).startswith(f"{bench.folder}/env/")


@pytest.mark.parametrize("by", ["the run", "the step"])
def test_a_passed_pythonpath_arrives_and_leads_to_the_checkout(project, monkeypatch, by):
    project.commit({"code/shop.py": "total = 1\n", "more/cart.py": ""})
    monkeypatch.setenv("PYTHONPATH", f"{project.repo}/code:more")
    check = "echo total=2 > code/shop.py; python3 -Bc 'import cart, shop; assert shop.total == 2'"
    step = {"run": check, "pass_env": ["PYTHONPATH"] * (by == "the step")}
    flags = ["--pass-env", "PYTHONPATH"] * (by == "the run")
    assert project.run(f"steps:\n  a: {step}\n", *flags).code == 0


def fingerprint(prefix):
    """Python itself keeps `__pycache__` up to date, whoever runs it."""
    files = (path for path in prefix.rglob("*") if "__pycache__" not in path.parts)
    return {
        path: os.readlink(path) if path.is_symlink() else hashlib.md5(path.read_bytes()).digest()
        for path in files
        if path.is_symlink() or path.is_file()
    }


@pytest.fixture(scope="module")
def conda(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("conda") / "env"
    create = ["micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c"]
    subprocess.run([*create, "conda-forge", *CONDA], check=True)
    return prefix


@pytest.mark.install
@pytest.mark.parametrize("kind", ["conda", "virtualenv"])
def test_set_up_agent_and_tests_all_install_and_the_users_python_stays_as_it_was(
    project, monkeypatch, conda, kind
):
    prefix, wheels = conda, project.folder / "wheels"
    put_first(monkeypatch, conda)
    monkeypatch.setenv("CONDA_PREFIX", str(conda))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "work")
    if kind == "virtualenv":
        subprocess.run(["python", "-m", "venv", prefix := project.folder / "env"], check=True)
        put_first(monkeypatch, prefix)
    for name in ("held", "one", "two", "three", "four", "five"):
        wheel(wheels, name, "1")
    wheel(wheels, "held", "2")
    for name, value in {"PIP_NO_INDEX": 1, "UV_OFFLINE": 1}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.setenv(name, str(wheels))
    project.commit({"src/shop/__init__.py": "total = 1\n", ".gitignore": "*.lock\n", **BACKEND})
    subprocess.run("pip -q install -e . held==1", shell=True, cwd=project.repo, check=True)
    before = [fingerprint(each) for each in {conda, prefix}]

    agent = "pip -q install two; pip -q uninstall -y held; uv pip install -q held==2; "
    agent += "echo 'total = 2' > src/shop/__init__.py"
    tests = [
        "python -m pip -q install held==2 && uv pip install -q --system three",
        f"{prefix}/bin/pip -q install four && {prefix}/bin/python -c 'import four'",
        "poetry install && poetry run pip -q install five",
        "python -c 'import held, one, three, five, shop; assert held.version == shop.total == 2'",
    ]
    gate = {"run": " && ".join(tests)}
    contract = f"""
        workspace: {{setup: ["pip -q install -e . one", poetry install]}}
        steps: {{work: {{goal: Work, tools: [read, write, shell], retries: 0, done: [{gate}]}}}}
    """
    ran = project.run(contract, script={"work": [{"sh": f"set -e; {agent}"}]})
    assert ran.code == 0, ran.json["error"]
    assert handrail("gc").code == 0
    assert [fingerprint(each) for each in {conda, prefix}] == before
