"""TAP from any program, and output of any size."""

import tracemalloc

import pytest
from support.watched import Watched

from handrail.proof.runners.watcher import watching

NESTED = """TAP version 14
# Subtest: a.js
    # Subtest: outer
        ok 1 - should be equal
        # Subtest: bad
            not ok 1 - the reason
              ---
              source: |
                ok 1 - quoted
              ...
            1..1
        not ok 2 - bad # time=1ms
        ok 3 - idle # SKIP not now
        1..3
    not ok 1 - outer # time=2ms
    1..1
not ok 1 - a.js # time=3ms
# Subtest: b.js
not ok 2 - b.js
not ok 3 - later # TODO
ok 4 - issue \\# 5 in 3ms
ok 5
1..5
"""


def read(folder, text):
    return Watched(folder, {"given": text}).run("cat given")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_subtests_are_tests_and_assertions_are_not(tmp_path, newline):
    run = read(tmp_path, NESTED.replace("\n", newline))
    assert run.passed == ("a.js::outer", "tap::issue # 5", "tap::5")
    assert run.skipped == ("a.js::outer > idle", "tap::later")
    assert list(run.failed) == ["a.js::outer > bad"] and list(run.unloaded) == ["b.js"]
    assert not (run.cut_short or run.incomplete)


@pytest.mark.parametrize(
    "text", ["1..2\n{}ok 1\n", "TAP version 13\n{}ok 1\n", "1..1\n{}ok 1\nBail out!\n"]
)
def test_a_stream_that_stops_early(tmp_path, text):
    assert read(tmp_path, text.format("")).cut_short
    assert read(tmp_path, text.format("not ")).incomplete


def test_other_output_is_not_tap(tmp_path):
    run = read(tmp_path, "ok\nnot ok at all\nlines 1..3\n1..3 are fine\n")
    assert not run.names and not run.cut_short


@pytest.mark.parametrize("end", [b"\n", b"x"], ids=["many lines", "one line"])
def test_results_among_much_output_take_little_memory(tmp_path, end):
    (tmp_path / ".git").mkdir()
    with watching(tmp_path, {}, "go test") as watcher:
        tracemalloc.start()
        watcher.hear(b"=== RUN   TestA\n")
        for _ in range(320):
            watcher.hear((b"x" * 1023 + end) * 64)
        watcher.hear(b"\n--- PASS: TestA (0.00s)\nok  \ta\t0.1s\n")
        run = watcher.result("", "")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert run.passed == ("a::TestA",) and peak < 10_000_000
