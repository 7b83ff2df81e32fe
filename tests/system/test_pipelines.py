import subprocess

import pytest

from handrail.system.pipelines import FILTERS, with_failures_kept


@pytest.mark.parametrize(
    ("script", "code", "printed"),
    [
        ("echo a | tee log; cat log", 0, "a\na\n"),
        ("false | tee log", 1, ""),
        ("echo é; (echo a; exit 3) 2>&1 | sed s/a/b/ | tail -n 1", 3, "é\nb\n"),
        ("true | tee no/log", 1, ""),
        ("mkdir d && cd d && false 2>&1 | tee log > /dev/null || ls", 0, "log\n"),
        ("echo a | tee log >/dev/null && cat < log | cat", 0, "a\n"),
        ("! false | cat", 0, ""),
        ("if false |\n tee log # why\nthen echo yes; fi", 0, ""),
        ("for i in 1 2; do false | cat || echo $i; done | cat", 0, "1\n2\n"),
        ("sh <<E | tee log\necho a; exit 4\nE\n", 4, "a\n"),
        ("set -e; { false; echo on; } | cat; echo after", 1, ""),
        ("set -e; while :; do echo y; done | head -n 1; echo after", 0, "y\nafter\n"),
        ("A=1 sh -c 'exit $A' | cat", 1, ""),
        ("{ echo x; false; } | grep -q x", 0, ""),
        ("{ echo x; false; } | tee log | grep -q x", 0, ""),
        ("echo x | grep y | tee log", 1, ""),
        ("a=$(false | cat) && echo '| tee'", 0, "| tee\n"),
        ("false | tee log; true", 0, ""),
    ],
)
def test_a_filter_hides_no_failure_and_nothing_else_changes(tmp_path, script, code, printed):
    argv = with_failures_kept(["/bin/sh", "-c", script], FILTERS)
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (code, printed), done.stderr
