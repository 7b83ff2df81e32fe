"""What the lab keeps: runs across a crash and across lanes, and caches across trees."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.harness import handrail, wait_for
from support.stand_in_lab import Bench, Notebook, proof_on

from handrail.effects.build_caches import BuildCaches
from handrail.proof.lab import Lab, Seen
from handrail.records import proof as records
from handrail.records.checkouts import Dependencies
from handrail.records.failures import Stopped
from handrail.records.proof import ChangeReading, Demands

RED = records.TestRun(exit_code=1, failed={"a": ""})
GREEN = records.TestRun(exit_code=0, passed=("a",))


@pytest.mark.parametrize("survives", range(4))
def test_a_proof_that_starts_again_repeats_no_run(survives):
    def run(experiment):
        if len(bench.experiments) == survives + 1:
            raise Stopped
        return RED if experiment.tree == "base" else GREEN

    bench, notebook, change = Bench(run), Notebook(), ChangeReading("tree", "base")
    with pytest.raises(Stopped):
        proof_on(bench, change, Demands(), notebook=notebook)
    assert proof_on(bench, change, Demands(), notebook=notebook).verdict == "proved"
    del bench.experiments[survives]
    assert [each.tree for each in bench.experiments] == ["base", "tree", "tree", "base"]


@pytest.mark.slow
@pytest.mark.parametrize("stale", [{}, {"requirements.txt": "the install failed"}])
def test_a_run_on_stale_dependencies_is_not_recalled(stale):
    bench, published = Bench(None), {}
    bench.run = lambda _: Seen(GREEN, dependencies=Dependencies(stale=stale))
    for _ in range(2):
        seen = Lab(bench, Notebook(published), None, attempt=1).checkpoint("base")
    assert seen.is_recalled == (not stale)


@pytest.mark.slow
def test_lanes_share_the_checkpoints_run_and_a_second_attempt_runs_its_candidate_anew(project):
    project.commit({"value": "old\n"})
    contract = """
        name: lanes
        steps:
          each:
            for_each: [a, b, c]
            merge: false
            steps:
              work:
                goal: Work
                tools: [read, write]
                done: [tests: 'cat value >> "$TMPDIR/ran"; grep -q old value']
                retries: {logic: 1}
    """
    project.run(
        contract, script={f"each[{key}].work": [{"write": {"value": f"{key}\n"}}] for key in "abc"}
    )
    ran = (project.folder / "ran").read_text().split()
    assert sorted(ran) == [*"aabbcc", "old"]


def test_bytecode_is_kept_only_for_a_file_that_was_not_written_again(tmp_path):
    (checkout := tmp_path / "checkout").mkdir()
    for name in ("same", "other"):
        (checkout / f"{name}.py").write_text("VALUE = 1\n")
    caches = BuildCaches(tmp_path / "shelf")
    with caches.lent_to(checkout):
        subprocess.run([sys.executable, "-E", "-c", "import same, other"], cwd=checkout, check=True)
    assert not (checkout / "__pycache__").exists()
    (checkout / "other.py").write_text("VALUE = 2\n")  # the same size, maybe in the same second
    with caches.lent_to(checkout):
        assert [path.name[:5] for path in (checkout / "__pycache__").iterdir()] == ["same."]


CRATE = {
    ".gitignore": "target/\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "calc"\nedition = "2021"\n',
    # Cargo does not know that it reads the other file, so a cache would answer for the wrong tree.
    "build.rs": """fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        let kept = std::path::Path::new("target/kept");
        if kept.exists() { std::fs::write(std::env::temp_dir().join("was-kept"), "").unwrap(); }
        std::fs::write(kept, "").unwrap();
        println!("cargo:rustc-env=RATE={}", std::fs::read_to_string("rate").unwrap());
    }""",
    "rate": "1",
    "src/lib.rs": 'pub const RATE: &str = env!("RATE");\n',
    "tests/rate.rs": '#[test]\nfn is_two() { assert_eq!(calc::RATE, "2"); }\n',
}


@pytest.mark.real_runner
def test_cargos_target_is_kept_and_never_answers_for_another_tree(project):
    project.commit(CRATE)
    (project.repo / "rate").write_text("2")
    assert handrail("prove", "--test", "cargo test --offline").code == 0
    assert (project.folder / "was-kept").exists()


@pytest.mark.slow
def test_a_long_proof_says_its_stage_and_the_tests_done(project):
    waiting = """import os, time, unittest
class Tests(unittest.TestCase):
    def test_first(self): pass
    def test_waits(self):
        while not os.path.exists(os.environ["TMPDIR"] + "/go"): time.sleep(0.05)
"""
    project.commit({"test_it.py": waiting})
    (project.repo / "new.py").write_text("")
    argv = [Path(sys.executable).with_name("handrail"), "prove", "--test", "python -m unittest"]
    with subprocess.Popen(argv, cwd=project.repo, stderr=subprocess.PIPE, text=True) as proving:
        try:
            assert any("proof: before the change; tests done:" in line for line in proving.stderr)
            wait_for(lambda: "before the change; tests done: 1" in handrail("show", "last").out)
        finally:
            (project.folder / "go").touch()
        proving.communicate()
