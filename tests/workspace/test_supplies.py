import os
import sys

import pytest

from handrail.records.failures import Failed
from handrail.records.specs import Command
from handrail.system.environment import child_environment

USER = {"HOME": os.path.expanduser("~")}  # where pip's settings are


def test_supplies_are_made_once_and_again_when_altered(bench):
    bench.commit()
    bench.sh("echo env > env.log")
    setup = Command(
        f"mkdir deps; echo lib > deps/lib; echo x > b.txt; echo . >> {bench.folder}/made"
    )
    workspace = bench.workspace(setup=(setup,), copy=("*.log",))
    tree = workspace.snapshot().tree
    whole = "test \"$(cat deps/* env.log b.txt | xargs)\" = 'lib env b'; "
    for script, made in [
        ("echo extra > deps/extra", 1),
        ("cp -p deps/lib t; echo bad > deps/lib; touch -r t deps/lib; rm t", 1),
        ("rm env.log", 2),
        ("true", 3),
    ]:
        assert bench.attempt(workspace, tree, whole + script) == tree
        assert bench.sh("wc -l < ../made") == str(made)
    assert workspace.files(bench.attempt(workspace, tree, "rm .gitignore")) == [
        "b.txt",
        "src/a.txt",
    ]
    bench.attempt(workspace, tree, "test ! -e deps", supplies=False)
    bench.attempt(workspace, tree, "test -e deps/lib; test ! -e b.txt", only=("src",))


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ({"setup": (Command("echo why; exit 3"),)}, "setup_failed"),
        ({"copy": (".venv",)}, "copy_failed"),
        ({"copy": ("../repo",)}, "copy_failed"),
    ],
)
def test_a_failed_supply_blocks_with_a_hint(bench, spec, code):
    workspace = bench.workspace(**spec)
    with pytest.raises(Failed) as caught:
        bench.attempt(workspace, workspace.snapshot().tree, "true")
    cause = caught.value.failure
    assert (cause.class_, cause.code) == ("blocked", code) and cause.hint and cause.detail


def gate(bench, workspace, tree, script):
    with workspace.checkout(tree, bench.launcher) as checkout:
        argv, env = ["/bin/sh", "-c", "cd /; " + script], child_environment(checkout.env)
        done = checkout.launcher.run(argv, cwd=checkout.path, env=env, timeout=60)
    return (done.stdout + done.stderr).strip()


def project(bench, top):
    bench.commit(f"""
        mkdir -p {top}/app; echo .venv > .gitignore; touch {top}/app/gone.py
        echo 'def main(): print("user")' > {top}/app/__init__.py""")


def check_that_gates_see_the_candidate(bench, top, **spec):
    workspace = bench.workspace(home=bench.folder / "a home", **spec)
    change = f"sed -i s/user/candidate/ {top}/app/__init__.py; rm {top}/app/gone.py"
    before, tree = bench.contents(), workspace.snapshot().tree
    new = bench.attempt(workspace, tree, change)
    assert len(workspace.diff(tree, new)[0].paths) == 2
    script = "app; PYTHONPATH=. app; python -I -c 'import app; app.main(); import app.gone'"
    said = gate(bench, workspace, new, script)
    assert said.startswith("candidate\n" * 3) and "No module named 'app.gone'" in said
    after = bench.contents()
    assert {name: after[name] for name in before} == before


def activate(bench, monkeypatch):
    monkeypatch.setenv("PATH", f"{bench.repo}/.venv/bin:{os.environ['PATH']}")


def bare_venv(bench, pointer):
    bench.sh(f"""{sys.executable} -m venv --without-pip .venv; cd .venv
        printf '#!%s/bin/python\\nimport app; app.main()\\n' $PWD > bin/app; chmod +x bin/app""")
    (next(bench.repo.glob(".venv/lib/*/site-packages")) / "app.pth").write_text(pointer + "\n")


@pytest.mark.parametrize("spec", [{}, {"copy": (".venv",)}, {"setup": (Command("true"),)}])
def test_a_path_install_leads_to_the_candidate(bench, monkeypatch, spec):
    project(bench, "src")
    bare_venv(bench, f"{bench.repo}/src")
    activate(bench, monkeypatch)
    check_that_gates_see_the_candidate(bench, "src", **spec)


@pytest.mark.parametrize("rules", ["lib/", "lib/ bin", "__pycache__/"])
def test_auto_brings_all_of_a_virtualenv_that_is_only_partly_ignored(bench, rules):
    project(bench, "src")
    bench.commit(f"printf '%s\\n' {rules} > .gitignore")
    bare_venv(bench, f"{bench.repo}/src")
    bench.sh("rm -f .venv/.gitignore; mkdir .venv/__pycache__; touch .venv/__pycache__/a.pyc")
    workspace = bench.workspace(copy=("auto",))
    tree = workspace.snapshot().tree
    assert tree == bench.sh("git rev-parse HEAD^{tree}")
    new = bench.attempt(workspace, tree, "sed -i s/user/candidate/ src/app/__init__.py")
    assert gate(bench, workspace, new, 'cd "$OLDPWD"; .venv/bin/app') == "candidate"


@pytest.mark.parametrize("source", ["app.py", "bin/deploy", "share/app.py"])
def test_source_that_shares_a_folder_with_a_virtualenv_is_part_of_the_change(bench, source):
    bench.commit("echo lib/ > .gitignore")
    bench.sh(f"mkdir new; cd new; mkdir lib bin share; touch pyvenv.cfg lib/a.py {source}")
    workspace = bench.workspace(copy=("auto",))
    new = bench.attempt(workspace, workspace.snapshot().tree, f"echo candidate > new/{source}")
    assert gate(bench, workspace, new, f'cd "$OLDPWD"; cat new/{source}') == "candidate"


def test_an_unknown_import_hook_is_stopped_with_advice(bench):
    project(bench, "src")
    hook = f"lambda self, name, *a: M.PathFinder.find_spec(name, ['{bench.repo}/src'])"
    bare_venv(
        bench,
        "import sys, importlib.machinery as M; "
        f"sys.meta_path.append(type('Hook', (), {{'find_spec': eval({hook!r}, {{'M': M}})}})())",
    )
    assert bench.sh(".venv/bin/app") == "user"
    workspace = bench.workspace()
    said = gate(bench, workspace, workspace.snapshot().tree, f"{bench.repo}/.venv/bin/app")
    assert "not the tree under test" in said and "setup" in said


@pytest.mark.install
@pytest.mark.parametrize("top", ["src", "."])
def test_a_real_editable_install_leads_to_the_candidate(bench, monkeypatch, top):
    project(bench, top)
    (bench.repo / "pyproject.toml").write_text(
        '[project]\nname = "app"\nversion = "1"\nscripts = {app = "app:main"}\n'
    )
    bench.sh(f"{sys.executable} -m venv .venv; .venv/bin/pip -q install -e .", env=USER)
    check_that_gates_see_the_candidate(bench, top, copy=(".venv",))
    activate(bench, monkeypatch)
    check_that_gates_see_the_candidate(bench, top)
    reinstall = Command("pip -q install -e .", env=USER, pass_env=("PIP_*",))
    check_that_gates_see_the_candidate(bench, top, setup=(reinstall,))
