"""The story of a branch on its way to main. See crashes.py.

revise   with a note, onto a main that it conflicts with; then `apply`, which adds the one commit
land     that branch and two more, of which the last breaks with the one before it
"""

from runs.crash_story import Story
from support.harness import handrail

# It appends, so that work which was not undone shows.
AGENT = """
    set -e
    case $(cat) in
        *'"step": "fix.plan"'*) step=plan
            more='"work": {"goal": "X", "constraints": [], "artifacts": [], "done_criteria": []},';;
        *'"step": "fix.implement"'*) step=implement;;
        *) step=verify more='"verdict": "approve", "notes": "Good",';;
    esac
    echo "called $step" >> "$1/notes"
    if [ $step = implement ]; then
        sed -i '/^[<=>|]/d' src/log && echo revised >> src/feature
    fi
    @STRAY@
    echo "answered $step" >> "$1/notes"
    echo "{\\"status\\": \\"success\\", $more \\"summary\\": \\"$step\\"}"
"""
RUNNER = "for test in tests/*.sh; do (. ./$test) || exit 1; done"
FILES = {"src/log": "old\n", "tests/test_old.sh": "! test -e src/one -a -e src/two\n"}
BRANCHES = {
    "feature": {"src/log": "ours\n", "src/feature": "", "tests/test_new.sh": "test -e src/feature"},
    "one": {"src/one": ""},
    "two": {"src/two": ""},
}


class BranchStory(Story):
    FILES, AGENT, RUNNER = FILES, AGENT, RUNNER

    def tell(self):
        git = self.project.git
        for name, files in BRANCHES.items():
            git("checkout", "-qb", name, "main")
            self.project.commit(files)
        git("checkout", "-q", "main")
        self.project.commit({"src/log": "theirs\n"})
        test = ["--test", f"sh {self.folder}/runner.sh"]
        before = self._files(), git("rev-parse", "main", "one", "two")
        ends = [self._revise(test), self._apply(), self._land(test)]
        assert (self._files(), git("rev-parse", "main", "one", "two")) == before
        assert git("status", "--porcelain", "--ignored") == ""
        git("fsck", "--no-dangling", "--no-progress")
        self._check()
        return ends

    def _revise(self, test):
        agent = f"command:sh {self.folder}/agent.sh {self.folder}"
        args = start = ["revise", "feature", "--onto", "main", "-m", "Say more", "--agent", agent]
        start += [*test, "--json"]
        while True:
            ran, struck = self._command("revise", *args)
            status = ran.json["status"] if ran and ran.out else "cut off"
            if status == "succeeded":
                assert ran.json["proof"]["verdict"] == "proved"
                return ran.json["proof"], handrail("diff", "last").out
            if status == "failed":  # three crashes of an agent spend its retries
                assert ran.json["error"]["kind"] == "tool_error", ran
                args = ["retry", "last", "--json"]
            else:
                args = self._after_a_fault(ran, struck, start, runs=1)

    def _apply(self):
        """However often it is tried, the branch gains one commit, which has both parents."""
        parents, ran = self._tip("feature") + self._tip("main"), None
        while not (ran and ran.code == 0):
            ran, struck = self._command("revise-apply", "apply", "last")
            assert struck or ran.code == 0, ran
            self._tip("feature")
        assert self.project.git("rev-parse", "feature^@") == parents
        assert self.project.git("show", "feature:src/feature") == "revised\n"
        return self.project.git("rev-parse", "feature^{tree}")

    def _land(self, test):
        """A fault may leave no verdict, but never another one."""
        while True:
            make = [] if self._tip("landed") else ["--branch", "landed"]
            ran, struck = self._command("land", "land", *BRANCHES, *test, *make, "--json")
            if ran and ran.out:
                left_out = [(e["branch"], e["reason"], e["with"]) for e in ran.json["left_out"]]
                assert (ran.code, ran.json["landed"]) == (1, ["feature", "one"]), ran
                return left_out, self.project.git("rev-parse", "landed^{tree}")
            assert struck, ran
