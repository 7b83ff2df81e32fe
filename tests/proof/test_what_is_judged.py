"""`prove` judges what is committed and on disk, however git holds it."""

import subprocess

import pytest
from support import shop
from support.harness import handrail

pytestmark = pytest.mark.slow
FAILING = shop.a_test("shop.total([])", 1)


def prove():
    return handrail("prove", "--test", shop.TEST, "--json")


def sh(script):
    git = "git() { command git -c user.name=T -c user.email=t@example.invalid "
    git += '-c protocol.file.allow=always "$@"; }; '
    subprocess.run(f"set -e; {git}{script}", shell=True, check=True, capture_output=True)


def test_a_file_that_was_added_by_force_counts(project):
    shop.start(project)
    project.commit({".gitignore": "__pycache__\n*_local.py\n"})
    project.git("checkout", "-qb", "work")
    project.commit(shop.CHANGES["total"])
    (project.repo / "test_local.py").write_text(FAILING)
    assert prove().json["verdict"] == "proved"
    sh("git add -f test_local.py; git commit -m More")
    assert prove().json["broken"] == ["test_local::T.test"]


def test_files_outside_a_sparse_checkout_count_as_they_are_committed(project):
    shop.start(project)
    project.commit({"more/__init__.py": "", "more/test_a.py": shop.a_test("shop.label(1)", 1)})
    project.git("checkout", "-qb", "work")
    project.commit(shop.CHANGES["total"])
    sh("git sparse-checkout set --cone")
    assert prove().json["verdict"] == "proved"
    sh("git sparse-checkout disable")
    project.commit({"more/test_b.py": FAILING})
    sh("git sparse-checkout set --cone")
    assert prove().json["broken"] == ["more.test_b::T.test"]


@pytest.fixture
def with_submodule(project):
    """On a branch with a sound fix. The submodule's v1 is in use, and v2 breaks a test."""
    shop.start(project)
    sh("""git init ../lib; cd ../lib
        for v in 1 2; do echo V = $v > core.py; git add .; git commit -m $v; git tag v$v; done""")
    sh("git submodule add ../lib lib; git -C lib checkout v1")
    project.commit({"test_lib.py": shop.a_test("lib.core.V", 1, "lib.core")})
    project.git("checkout", "-qb", "work")
    project.commit(shop.CHANGES["total"])


@pytest.mark.parametrize(
    ("then", "code", "said"),
    [
        ("true", 1, "test_lib::T.test"),
        ("git -C lib checkout v1", 2, "lib is not at the commit that git records"),
        ("git submodule deinit lib", 2, "lib, which is not checked out"),
        ("rm -r lib; git clone --depth 1 file://$PWD/../lib", 2, "lib lacks its commit"),
    ],
)
def test_a_bump_of_a_submodule_is_tested_or_gets_no_verdict(with_submodule, then, code, said):
    sh(f"git -C lib checkout v2; git commit -am Bump; {then}")
    ran = prove()
    assert ran.code == code and said in ran.out + ran.err


def test_the_base_has_a_submodule_that_was_checked_out_after_an_earlier_proof(with_submodule):
    sh("git submodule deinit lib")
    prove()
    sh("git submodule update --init")
    assert prove().json["fixed"] == ["test_total::T.test"]


def test_the_base_has_a_submodule_that_the_change_replaces(with_submodule):
    sh("git rm lib; mkdir lib; echo V = 1 > lib/core.py; git add .; git commit -m Vendor")
    assert prove().json["fixed"] == ["test_total::T.test"]
