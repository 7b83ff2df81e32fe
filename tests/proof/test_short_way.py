"""Running only some tests, and recalling the base, saves work and changes no verdict."""

import random
from collections import Counter

import pytest
from msgspec import structs
from support.harness import handrail
from support.stand_in_lab import Bench, Notebook, Trees, proof_in

from handrail.proof import prove
from handrail.proof.stages import outside_code
from handrail.records import proof as records
from handrail.records.proof import Demands

FUNCTIONS, FILES = "fgh", ("tests/test_one.py", "tests/test_two.py")


class Skipped(Exception):
    pass


def skip():
    raise Skipped


def results(files, only, weather):
    """A runner in this process. Each test file sees the source, the helper and `weather`."""
    ends = {"passed": {}, "skipped": {}, "failed": {}, "unloaded": {}}
    for path in (path for path in sorted(files) if "test_" in path):
        if only and not any(name.startswith(path) for name in only):
            continue
        names = {"skip": skip, "weather": weather}
        try:
            exec(files["app.py"] + files["tests/helper.py"] + files[path], names)
        except NameError:
            ends["unloaded"][path] = ""
            continue
        for own, test in names.items():
            if own.startswith("test_") and (not only or f"{path}::{own}" in only):
                end = "passed"
                try:
                    test()
                except Skipped:
                    end = "skipped"
                except (AssertionError, NameError):
                    end = "failed"
                ends[end][f"{path}::{own}"] = ""
    ends |= {"passed": tuple(ends["passed"]), "skipped": tuple(ends["skipped"])}
    exit_code = int(bool(ends["failed"] or ends["unloaded"]))
    return records.TestRun(exit_code=exit_code, **ends, can_narrow=True)


class Project:
    def __init__(self, rng):
        self.rng, self.values = rng, dict.fromkeys(FUNCTIONS[:2], 1)
        self.helper, self.tops = "a == b", dict.fromkeys(FILES, "ONE = 1\n")
        self.tests = {path: {} for path in FILES}
        for _ in range(4):
            self.add_test(rng.choice(FILES), wanted=rng.choice([1] * 9 + [2]))

    def body(self, wanted):
        call = f"{self.rng.choice(list(self.values))}()"
        usual = [f"assert {call} == {wanted}", f"check({call}, {wanted})", f"check({call}, ONE)"]
        return self.rng.choice([*usual * 5, "skip()", "assert weather", "assert True"])

    def add_test(self, path, wanted):
        self.tests.setdefault(path, {})[f"test_{self.rng.randrange(99)}"] = self.body(wanted)

    def change(self):
        rng, function = self.rng, self.rng.choice(FUNCTIONS)
        path = rng.choice([*FILES, "tests/test_new.py"])
        tests = self.tests.get(path, {})
        name = rng.choice(list(tests)) if tests else None
        match rng.choice(
            ["source", "add", "add", "edit", "delete", "rename", "frame", "fix", "fix"]
        ):
            case "source":
                self.values[function] = 2
            case "fix":
                self.values[function := f"k{rng.randrange(9)}"] = 2
                self.tests.setdefault(path, {})[f"test_{function}"] = f"check({function}(), 2)"
            case "add":
                self.add_test(path, rng.choice([1, 2]))
            case "edit" if name:
                tests[name] = self.body(rng.choice([1, 2]))
            case "delete" if name:
                del tests[name]
            case "rename" if name:
                tests[f"{name}_renamed"] = tests.pop(name)
            case "frame" if rng.random() < 0.3:
                self.helper = "a <= 2"
            case "frame":
                self.tops[path] = rng.choice(["ONE = 2\n", "ONE = h()\n", "ONE = 1\nTWO = 2\n"])

    def files(self):
        files = {
            "app.py": "".join(f"def {f}():\n    return {n}\n" for f, n in self.values.items()),
            "tests/helper.py": f"def check(a, b):\n    assert {self.helper}\n",
        }
        for path, tests in self.tests.items():
            declared = (f"\ndef {name}():\n    {body}\n" for name, body in tests.items())
            files[path] = self.tops.get(path, "ONE = 1\n") + "".join(declared)
        return files


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 2000), marks=pytest.mark.slow)]
)
def test_the_short_way_gives_the_same_verdict_as_everything_on_every_tree(seeds, monkeypatch):
    monkeypatch.setitem(prove.CONTROLS, "fix", ())  # this runner can plant no probes
    monkeypatch.setattr(outside_code, "check", lambda trial: None)
    verdicts, whole_runs = set(), Counter()
    for seed in seeds:
        project, trees = Project(rng := random.Random(seed)), Trees()
        base = trees.add(project.files())
        for _ in range(rng.randint(1, 3)):
            project.change()
        tree, demands = trees.add(project.files()), Demands(prove=rng.random() < 0.8)

        def proof(way, weather, published=None, trees=trees, asked=(demands, base, tree)):
            def run(experiment):
                only = experiment.only if way == "short" else ()
                whole_runs[way] += not only
                run = results(trees[experiment.tree], only, weather)
                return run if way == "short" else structs.replace(run, can_narrow=False)

            bench, notebook = Bench(run, is_real=way == "short"), Notebook(published)
            found = proof_in(
                bench, trees, asked[0], notebook=notebook, base=asked[1], tree=asked[2]
            )
            return found.verdict, {doubt.kind for doubt in found.doubts}

        # The base is recalled from a day on which some of its tests may have ended otherwise.
        earlier, today, published = rng.random() < 0.5, rng.random() < 0.5, {}
        assert proof("short", earlier, published) == proof("long", earlier), seed
        recalled, wanted = proof("short", today, published), proof("long", today)
        # A recalled pass may hide a proof that nobody asked for.
        assert recalled == wanted or (recalled[0], wanted[0]) == ("passed", "proved"), seed
        verdicts.add(wanted[0])
    assert verdicts == {"proved", "passed", "doubtful", "refused"}
    assert whole_runs["short"] < 0.75 * whole_runs["long"]


SUITE = 40
COUNTED = """import os, unittest
from calc import double

class Double(unittest.TestCase):
    def setUp(self):
        with open(os.environ["TMPDIR"] + "/ran", "a") as ran:
            ran.write(".")
""" + "".join(
    f"\n    def test_{n}(self):\n        self.assertEqual(double(2), 4)\n" for n in range(SUITE)
)


def test_a_fix_with_a_new_test_runs_little_more_than_the_suite_at_each_end(project):
    source = "def double(n):\n    return n + 2\n"
    project.commit({"calc.py": source, "test_calc.py": COUNTED, ".gitignore": "__pycache__/\n"})
    (project.repo / "calc.py").write_text(source.replace("+", "*"))
    for number, most in ((3, 2.3), (5, 1.3)):  # the second time, the base is recalled
        new = (
            f"\n    def test_odd(self):\n        self.assertEqual(double({number}), {2 * number})\n"
        )
        (project.repo / "test_calc.py").write_text(COUNTED + new)
        (project.folder / "ran").write_text("")
        assert handrail("prove", "--test", "python -m unittest").code == 0
        assert SUITE < len((project.folder / "ran").read_text()) <= most * SUITE


@pytest.mark.real_runner
def test_in_a_language_that_is_not_parsed_only_the_edited_file_runs_again(project):
    spec = """require "calc"
        describe "twice" do
          before { File.write(ENV["TMPDIR"] + "/ran", ".", mode: "a") }
          it("of two") { expect(twice(2)).to eq 4 }
        end"""
    source = "def twice(n) = n + 2\n"
    project.commit({f"spec/{n}_spec.rb": spec for n in range(SUITE)} | {"lib/calc.rb": source})
    (project.repo / "lib/calc.rb").write_text(source.replace("+", "*"))
    new = 'it("of three") { expect(twice(3)).to eq 6 }\nend'
    (project.repo / "spec/39_spec.rb").write_text(spec.removesuffix("end") + new)
    assert handrail("prove", "--test", "rspec").code == 0
    assert SUITE < len((project.folder / "ran").read_text()) <= 2.3 * SUITE
