"""Write a store of the current format, and its logs, to tests/fixtures/stores/format-N.

    python tests/store/make_fixtures.py

Each run in it is CONTRACT, stopped at another place. It needs bubblewrap, so that the store names
a made-up host and /srv/repo. Once a format is released its fixture must stay as it is: it stands
for the stores that users have.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.harness import Project, handrail, wait_for

from handrail.store.base import FORMAT

CONTRACT = """
    name: fixture
    state: {merged: {type: integer, default: 0}}
    agents:
      worker:
        provider: command
        pass_env: [NOTES]
        run:
          - sh
          - -c
          - |
            envelope=$(cat)
            case $envelope in *'each[a]'*) lane=a;; *) lane=b;; esac
            case $lane$envelope in a*|*gate_failed*) text=good;; *) text=bad;; esac
            echo $lane-$text >> "$NOTES"
            echo $text >> src/$lane
            echo '{"status": "success"}'
    steps:
      each:
        for_each: [a, b]
        concurrency: 1
        steps:
          fix:
            agent: worker
            goal: Write the file
            tools: [read, write]
            done:
              - name: good
                run: test -z "$HANG" || { touch "$HANG"; sleep 60; }; ! grep -r bad src
                pass_env: [HANG]
        set: {merged: state.merged + 1}
      charge: {run: echo charge >> "$NOTES", pass_env: [NOTES], once: true}
      approve: {ask: "Ship it?", output: {ship: boolean}}
      ship:
        run: test -z "$BROKEN" && echo ship >> "$NOTES" && echo shipped > src/shipped
        pass_env: [NOTES, BROKEN]
        retries: 0
        compensate: {run: "true"}
    outputs: {ship: steps.approve.output.ship}
"""


def make_runs(project):
    """Each run's key is its status."""

    def arguments(key, more=""):
        return ["run", project.contract(CONTRACT + more), "--repo", project.repo, "--key", key]

    handrail(*arguments("succeeded"))
    handrail("answer", "last", "true")
    handrail(*arguments("needs_input"))
    handrail(*arguments("paused", "    budget: {calls: 2}"))
    handrail(*arguments("cancelled"))
    handrail("cancel", "last")
    os.environ["BROKEN"] = "yes"
    handrail(*arguments("failed"))
    handrail("answer", "last", "true")
    process = project.spawn(*arguments("interrupted"), env=os.environ | {"HANG": "/srv/hung"})
    wait_for(Path("/srv/hung").exists)
    project.close()
    process.wait()


def without_leftovers(member):
    if {"locks", "runs", "slots", "cache"} & set(Path(member.name).parts):
        return None
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def main():
    home = Path("/srv/home")
    os.environ.clear()
    os.environ.update(PATH=os.defpath, LOGNAME="user", HANDRAIL_HOME=str(home), NOTES="/srv/notes")
    project = Project(Path("/srv"), home)
    project.commit({"src/log": "start\n"})
    os.chdir(project.repo)
    make_runs(project)
    folder = Path(__file__).parents[1] / f"fixtures/stores/format-{FORMAT}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    statuses = ("succeeded", "needs_input", "paused", "cancelled", "failed", "interrupted")
    for status, row in zip(statuses, reversed(handrail("runs", "--json").json), strict=True):
        assert row["status"] == status, row
        (folder / f"{status}.jsonl").write_text(handrail("events", row["run"]).out)
    with tarfile.open(folder / "home.tar.gz", "w:gz") as archive:
        archive.add(home, ".", filter=without_leftovers)


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        sys.exit(main())
    box = "bwrap --dev-bind / / --tmpfs /srv --unshare-uts --hostname example"
    sys.exit(subprocess.call([*box.split(), sys.executable, __file__, "--inside"]))
