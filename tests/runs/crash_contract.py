"""The story of a contract, as the owner of a run lives it. See crashes.py.

run     two lanes, a rejected attempt, a gated merge, a proof by the `tests` gate, a `once`
        command, a question, a failure, a compensation, a `retry`, and success
adopt   Handrail is upgraded in the midst of that run: after some kill, or else at the question
rerun   with one gate edited, which must need no agent and no second charge
apply   into a tree with edits of its own, several times over, and then onto a branch
"""

import random

from pytest import MonkeyPatch
from runs.crash_story import Story
from runs.upgrades import checks_twice
from support.harness import handrail

CONTRACT = """
    name: crashes
    state: {merged: {type: integer, default: 0}}
    agents: {worker: {provider: command, run: [sh, "@OUT@/agent.sh", "@OUT@"]}}
    steps:
      each:
        for_each: [a, b]
        steps:
          fix:
            agent: worker
            goal: Write the file
            tools: [read, write]
            done: [{name: good, run: "! grep -r bad src"}]
            retries: {tool: 9, backoff: 0s}
        set: {merged: state.merged + 1}
      prove:
        agent: worker
        goal: Mend it, with a test
        tools: [read, write]
        done: [{tests: [sh, "@OUT@/runner.sh"], report: junit.xml, prove: true}]
        retries: {tool: 9, backoff: 0s}
      charge:
        run: echo "charged $HANDRAIL_IDEMPOTENCY_KEY" >> @OUT@/notes
        once: true
      approve: {ask: "Ship it?", output: {ship: boolean}}
      reserve:
        run: echo held >> src/log && touch "@OUT@/held/$HANDRAIL_IDEMPOTENCY_KEY"
        compensate: {run: 'rm -f "@OUT@/held/$HANDRAIL_IDEMPOTENCY_KEY"'}
      ship:
        run: test -e @OUT@/mended && rm -r old && echo shipped > old
        retries: 0
    outputs: {ship: steps.approve.output.ship}
    finally:
      - run: cat >> @OUT@/alerts
"""
# It appends, so that work which was not undone shows, and it may leave a process behind.
AGENT = """
    set -e
    envelope=$(cat)
    case $envelope in *'"step": "prove"'*) lane=p;; *'each[a]'*) lane=a;; *) lane=b;; esac
    case $lane$envelope in [ap]*|*gate_failed*) text=good;; *) text=bad;; esac
    echo "called $lane-$text" >> "$1/notes"
    echo $text >> src/$lane
    if [ $lane = p ]; then echo 'test -e src/p' >> tests/test_new.sh; fi
    @STRAY@
    echo "answered $lane-$text" >> "$1/notes"
    echo "{\\"status\\": \\"success\\", \\"summary\\": \\"$lane-$text\\"}"
"""
RUNNER = """
    code=0
    for test in tests/*.sh; do
        if (. ./$test); then failure=; else failure='<failure/>' code=1; fi
        cases="$cases<testcase classname='$test' name='it'>$failure</testcase>"
    done
    echo "<testsuite>$cases</testsuite>" > junit.xml && exit $code
"""
FILES = {"src/log": "a\nb\nc\nd\ne\n", "old/x": "x\n", "old/y/z": "z\n", "tests/test_old.sh": ":\n"}
_APPLIES = 3


class ContractStory(Story):
    FILES, AGENT, RUNNER = FILES, AGENT, RUNNER

    def tell(self):
        (self.folder / "held").mkdir()
        (self.folder / "alerts").touch()
        self._commands_until_upgrade = random.Random(self._faults["seed"]).randrange(2, 30)
        with MonkeyPatch.context() as self._patch:
            ends = self._ends()
        assert [end["status"] for end in ends[:3]] == ["failed", "succeeded", "succeeded"]
        assert [end["held"] for end in ends[:3]] == [0, 1, 2]
        assert [end["proof"]["verdict"] for end in ends[1:3]] == ["proved", "proved"]
        return ends

    def _ends(self):
        contract = CONTRACT.replace("@OUT@", str(self.folder))
        ends = self._see_through("run", self.project.run_arguments(contract), runs=1)
        self.project.contract(contract.replace('runner.sh"', 'runner.sh", edited'))
        calls = self.notes.of("called")
        ends += self._see_through("rerun", ["rerun", "last", "--json"], runs=2)
        assert self.notes.of("called") == calls, "the rerun called an agent"
        assert self.project.git("status", "--porcelain", "--ignored") == ""
        ends += [self._apply(f"apply-{number}") for number in range(_APPLIES)]
        ends.append(self._branch())
        assert len(self.notes.of("charged")) == 1 and len(self._runs()) == 2
        self._check()
        return ends

    def _see_through(self, act, start, *, runs):
        args, ends = start, []
        while True:
            if self._commands >= self._commands_until_upgrade or "true" in args:
                self._upgrade()
            ran, struck = self._command(act, *args)
            result = ran.json if ran and ran.out else {"status": "cut off"}
            if result["status"] == "needs_input":
                happened = "done" if self.notes.of("charged") else "rerun"
                asked = result["questions"][0]["step"]
                assert asked in ("approve", "charge"), result["questions"]
                args = ["answer", "last", "true" if asked == "approve" else happened, "--json"]
            elif result["status"] == "failed":
                assert result["error"]["fields"].get("step", "ship") == "ship", result["error"]
                ends = ends or [self._standing(result)]
                (self.folder / "mended").touch()
                args = ["retry", "last", "--json"]
            elif result["status"] == "succeeded":
                return [*ends, self._standing(result)]
            else:
                args = self._after_a_fault(ran, struck, start, runs=runs)

    def _upgrade(self):
        if not self.notes.of("upgraded"):
            self.notes.add("upgraded")
            checks_twice(self._patch)

    def _apply(self, act):
        """It leaves the tree as before or as after. If it is killed between, the next one does."""
        self.project.git("checkout", "-q", ".")
        self.project.git("clean", "-qfd")
        (self.project.repo / "src/log").write_text("mine\n" + FILES["src/log"])
        left, was_cut = [self._files()], False
        while True:
            ran, struck = self._command(act, "apply", "last")
            is_cut = (self.project.repo / ".handrail-staged/plan").exists()
            assert not is_cut or was_cut or not ran, f"it ended in mid-swap: {ran}"
            if is_cut and not ran:
                self.notes.add("mid-swap")
            if not (was_cut := is_cut):
                left.append(self._files())
                if ran and "nothing was applied" in ran.err:
                    assert left[-1] == left[-2], ran
            if ran and ran.code == 0:
                assert all(files in (left[0], left[-1]) for files in left), "half applied"
                assert not (self.project.repo / ".handrail-staged").exists()
                return left[-1]
            assert struck, ran

    def _branch(self):
        before = self._files()
        while not self._tip("result"):
            ran, struck = self._command("apply-branch", "apply", "last", "--branch", "result")
            assert struck or ran.code == 0, ran
        assert self._files() == before
        self.project.git("fsck", "--no-dangling", "--no-progress")
        return self.project.git("rev-parse", "result^{tree}")

    def _standing(self, result):
        alerts = (self.folder / "alerts").read_text()
        assert f'"status":"{result["status"]}","contract"' in alerts or result["finally_errors"]
        kept = ("status", "state", "state_version", "outputs", "error", "dead_letters", "proof")
        return {
            **{name: result[name] for name in (*kept, "committed", "rolled_back")},
            "steps": [(step["id"], step["status"], step["output"]) for step in result["steps"]],
            "diff": handrail("diff", "last").out,
            "held": len(list((self.folder / "held").iterdir())),
        }
