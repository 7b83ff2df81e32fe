"""When supplies are kept, and when they are made again."""

import os
import pwd

import pytest

from handrail.records.failures import Failed
from handrail.records.specs import Command

AUTO = {"copy": ("auto",)}
INSTALLED = """
printf 'node_modules\\n.env\\ndist\\n' > .gitignore
mkdir -p web/app api; touch web/app/a.js api/a.py
mkdir -p node_modules/left node_modules/right web/node_modules/deep api/env/bin dist/node_modules
echo left > node_modules/left/i.js; echo right > node_modules/right/i.js; touch .env
ln -s ../web/app node_modules/app; ln -s $PWD/web/app node_modules/absolute
touch web/node_modules/deep/i.js api/env/pyvenv.cfg; echo '*' > api/env/.gitignore
"""
INSTALL = "echo . >> $HANDRAIL_REPO/../installs; mkdir node_modules; cp package.json node_modules"


@pytest.fixture
def rustup(monkeypatch):
    """rustup looks for its toolchains in the home folder, which the bench replaces."""
    home = pwd.getpwuid(os.getuid()).pw_dir
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", f"{home}/.rustup"))


def look(bench, run, script="true", **spec):
    """What tells one copy of each file from another, in a new run."""
    workspace = bench.workspace(run, **spec)
    with workspace.checkout(workspace.snapshot().tree, bench.launcher) as checkout:
        files = {name: checkout.path / f"node_modules/{name}/i.js" for name in ("left", "right")}
        found = {name: (p.read_text().strip(), p.stat().st_ctime_ns) for name, p in files.items()}
        bench.sh(script, checkout.path)
    return found


def test_auto_brings_dependencies_at_any_depth_and_nothing_else(bench):
    bench.commit(INSTALLED)
    workspace = bench.workspace(**AUTO)
    tree = workspace.snapshot().tree
    with workspace.checkout(tree, bench.launcher) as checkout:
        assert checkout.facts.copied == ("api/env", "node_modules", "web/node_modules")
        assert checkout.facts.left_out == (".env", "dist")
        bench.sh("test -e web/node_modules/deep/i.js; test ! -e .env", checkout.path)
        for link in ("app", "absolute"):
            assert (checkout.path / "node_modules" / link).resolve() == checkout.path / "web/app"
        assert bench.sh("git status -s", checkout.path) == "" and checkout.freeze() == tree
    with workspace.checkout(tree, bench.launcher, only=("/web/app/**",)) as checkout:
        assert (checkout.path / "api/env").exists() and not checkout.facts.left_out


def test_auto_brings_what_an_install_left_beside_the_source_but_no_build(bench):
    bench.commit("mkdir -p src/p; touch src/p/a.py; printf '*\\n!*/\\n!a.py\\n' > .gitignore")
    bench.sh("mkdir src/p.egg-info; touch src/p.egg-info/PKG-INFO Cargo.lock src/p/fast.so")
    bench.sh("echo 'v = 1' > src/p/_version.py")
    workspace = bench.workspace(**AUTO)
    tree = workspace.snapshot().tree
    with workspace.checkout(tree, bench.launcher) as checkout:
        assert checkout.facts.copied == ("Cargo.lock", "src/p.egg-info", "src/p/_version.py")
        bench.sh("test ! -e src/p/fast.so; echo 'v = 2' > src/p/_version.py", checkout.path)
        assert checkout.freeze() == tree
    bench.attempt(workspace, tree, "grep 'v = 1' src/p/_version.py")


@pytest.mark.real_runner
def test_checkouts_do_not_share_the_users_one_cargo_folder(bench, monkeypatch, rustup):
    (bench.folder / "cargo").mkdir()
    (bench.folder / "cargo/config.toml").write_text(f'build.target-dir = "{bench.folder}/all"')
    monkeypatch.setenv("CARGO_HOME", str(bench.folder / "cargo"))
    manifest = """printf '[package]\\nname = "p"\\nversion = "0.1.0"' > Cargo.toml"""
    bench.commit(f"""{manifest}; mkdir src; echo 'fn main() {{ print!("old") }}' > src/main.rs""")
    workspace = bench.workspace()
    old = workspace.snapshot().tree
    new = bench.attempt(workspace, old, "sed s/old/new/ src/main.rs > x; mv x src/main.rs")
    with (
        workspace.checkout(old, bench.launcher) as one,
        workspace.checkout(new, bench.launcher) as other,
    ):
        printed = [bench.sh("cargo run -q", c.path, c.env) for c in (one, other)]
    assert printed == ["old", "new"]


def test_a_copy_outlives_its_run_and_is_mended_by_the_folder(bench):
    bench.commit(INSTALLED)
    first = look(bench, "r1", "mkdir node_modules/.cache; touch node_modules/left/x", **AUTO)
    assert look(bench, "r2", "cd node_modules; test ! -e .cache -a ! -e left/x", **AUTO) == first
    look(bench, "r3", "echo evil > node_modules/left/i.js", **AUTO)
    assert (bench.repo / "node_modules/left/i.js").read_text() == "left\n"
    mended = look(bench, "r4", **AUTO)
    assert (mended["left"][0], mended["right"]) == ("left", first["right"])
    bench.sh("echo edit > node_modules/left/i.js; rm -r web/node_modules")
    followed = look(bench, "r5", "test ! -e web/node_modules", **AUTO)
    assert (followed["left"][0], followed["right"]) == ("edit", first["right"])


@pytest.mark.parametrize("folder", ["web", "node_modules", "node_modules/left"])
def test_mending_never_follows_a_link_out_of_the_checkout(bench, folder):
    bench.commit(INSTALLED)
    look(bench, "r1", f"rm -r {folder}; ln -s {bench.repo}/{folder} {folder}", **AUTO)
    before = bench.contents()
    look(bench, "r2", f"test ! -L {folder}; test -e web/node_modules/deep/i.js", **AUTO)
    assert bench.contents() == before


def test_a_candidate_may_remove_or_replace_the_folder_that_holds_a_supply(bench):
    bench.commit(INSTALLED)
    workspace = bench.workspace(**AUTO)
    tree = workspace.snapshot().tree
    new = bench.attempt(workspace, tree, "rm -r web; ln -s api web")
    assert bench.attempt(workspace, new, "test -L web; test ! -e api/node_modules") == new
    assert bench.attempt(workspace, tree, "test -e web/node_modules/deep/i.js") == tree


def installs(bench):
    return int(bench.sh("wc -l < ../installs"))


def test_setup_follows_the_manifest_and_not_the_source(bench):
    bench.commit("echo 1 > package.json; echo a > a.js")
    workspace = bench.workspace(setup=(Command(INSTALL),))
    base = workspace.snapshot().tree
    source = bench.attempt(workspace, base, "echo b > a.js")
    manifest = bench.attempt(workspace, source, "echo 2 > package.json")
    assert installs(bench) == 1
    bench.attempt(workspace, manifest, "grep 2 node_modules/package.json", base=source)
    bench.attempt(workspace, base, "grep 1 node_modules/package.json")
    assert installs(bench) == 3


@pytest.mark.parametrize(
    ("command", "depends_on", "edit", "again"),
    [
        ("mkdir node_modules", None, "echo b > a.js", False),
        ("mkdir node_modules", None, "touch web/yarn.lock", True),
        ("mkdir node_modules; sh web/i.sh", None, "echo : > web/i.sh", True),
        ("mkdir node_modules", ("*.js",), "echo b > a.js", True),
        ("cat *.js > built", None, "true", False),
        ("cat *.js > built", None, "echo b > a.js", True),
        ("cat *.js > built", ("package.json",), "echo b > a.js", False),
        (": starts a database", None, "true", True),
    ],
)
def test_what_setup_made_lasts_while_its_inputs_do(bench, command, depends_on, edit, again):
    bench.commit("echo a > a.js; mkdir web; touch web/i.sh")
    setup = (Command(f"echo . >> $HANDRAIL_REPO/../installs; {command}"),)
    for run in ("r1", "r2"):
        workspace = bench.workspace(run, setup=setup, depends_on=depends_on)
        bench.attempt(workspace, workspace.snapshot().tree, "true")
        bench.sh(edit)
    assert installs(bench) == 1 + again


def test_a_run_takes_the_checkout_that_has_its_supplies(bench):
    bench.commit("echo 1 > package.json")
    workspace = bench.workspace(setup=(Command(INSTALL),))
    one = workspace.snapshot().tree
    two = bench.attempt(workspace, one, "echo 2 > package.json")
    with workspace.checkout(one, bench.launcher):
        bench.attempt(workspace, two, "true")
    for tree in (two, one, two):
        bench.attempt(workspace, tree, "cmp package.json node_modules/package.json")
    assert installs(bench) == 2


def test_setup_has_the_tags_and_the_runs_variables_and_shares_no_file(bench, monkeypatch):
    bench.commit()
    bench.sh("git tag v7; echo cached > ../cache")
    monkeypatch.setenv("FLAVOUR", "mint")
    command = 'echo $(git describe --tags) $FLAVOUR > version; ln "$HANDRAIL_REPO/../cache" lib'
    workspace = bench.workspace(setup=(Command(command),), pass_env=("FLAV*",))
    bench.attempt(workspace, workspace.snapshot().tree, "grep 'v7 mint' version; echo evil > lib")
    assert bench.sh("cat ../cache") == "cached" and os.stat(bench.folder / "cache").st_nlink == 1


@pytest.mark.parametrize(("said", "blamed"), [("no such package", True), ("EAI_AGAIN", False)])
def test_a_manifest_that_breaks_setup_is_the_candidates_fault(bench, said, blamed):
    bench.commit("echo good > package.json")
    command = f"grep -q good package.json || {{ echo {said}; exit 1; }}; {INSTALL}"
    workspace = bench.workspace(setup=(Command(command),))
    base = workspace.snapshot().tree
    new = bench.attempt(workspace, base, "echo bad > package.json")
    try:
        with workspace.checkout(new, bench.launcher, base=base) as checkout:
            cause = checkout.broken_setup
            bench.sh("grep bad package.json; grep good node_modules/package.json", checkout.path)
    except Failed as failed:
        cause = failed.failure
    assert (cause.class_, cause.code) == ("logic" if blamed else "blocked", "setup_failed")
    assert said in cause.detail
