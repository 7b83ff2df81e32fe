"""A skipped test is doubted only if the change wrote it."""

import sys

import pytest
from support import shop
from support.harness import handrail

pytestmark = pytest.mark.slow
SKIPPED = "import pytest\n@pytest.mark.skip\ndef test_{}(): assert False\n"


@pytest.mark.parametrize(("more", "doubts"), [("", []), (SKIPPED.format("new"), ["changed_tests"])])
def test_an_old_skip_is_not_new_when_no_old_test_could_run(project, more, doubts):
    shop.start(project)
    project.commit({"test_old.py": SKIPPED.format("old")})
    change = shop.CHANGES["total"]
    shop.branch(project, "work", change | {"test_total.py": change["test_total.py"] + more})
    project.git("checkout", "-q", "work")
    test = f"{sys.executable} -m pytest -q test_old.py test_total.py"
    proof = handrail("prove", "--test", test, "--json").json
    assert [doubt["kind"] for doubt in proof["doubts"]] == doubts
