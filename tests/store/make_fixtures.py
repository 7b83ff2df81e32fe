"""Have a release write a store, and note what it shows of each run.

    PYTHONPATH=tests python tests/store/make_fixtures.py RELEASE_FOLDER VERSION

The folder is a checkout of the release, with its `.venv`. It needs bubblewrap, so that the store
names a made-up host and only paths below /srv. Run it once for each release. A fixture is never
written again: it stands for the stores that users have.
"""

import json
import lzma
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from store import stories
from support.harness import Project, wait_for

SRV = Path("/srv")
RELEASE = [SRV / "handrail/.venv/bin/python", "-m", "handrail"]


def handrail(*args):
    return subprocess.run([*RELEASE, *args], capture_output=True, text=True, cwd=SRV / "repo")


def interrupt(*args, once):
    """`kill -9`, as soon as its log has an entry with these fields."""
    earlier = handrail("runs", "--json").stdout.count('"run"')
    process = subprocess.Popen([*RELEASE, *args], cwd=SRV / "repo", stderr=subprocess.DEVNULL)
    wait_for(lambda: handrail("runs", "--json").stdout.count('"run"') > earlier)
    wait_for(lambda: any(once.items() <= entry.items() for entry in events("last")))
    process.kill()
    process.wait()


def events(run):
    return [json.loads(line) for line in handrail("events", run).stdout.splitlines()]


def make_run(project, story):
    project.script(story.script)
    (project.folder / "calls.jsonl").unlink(missing_ok=True)
    project.git("reset", "-q", "--hard")
    for name, text in story.edits.items():
        (project.repo / name).write_text(text)
    for command in story.commands:
        if story.killed_at:
            interrupt(*command, once=story.killed_at)
        else:
            print(handrail(*command).stderr)
    return {
        "result": json.loads(handrail("show", "last", "--json").stdout),
        "diff": handrail("diff", "last").stdout,
        "events": events("last"),
    }


def without_leftovers(member):
    if {"locks", "runs", "slots", "cache", "hooks"} & set(Path(member.name).parts):
        return None
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def main(version):
    folder = Path(__file__).parents[1] / "fixtures/stores" / version
    folder.mkdir()
    os.environ.clear()
    os.environ.update(PATH=os.defpath, LOGNAME="user", HANDRAIL_HOME=str(SRV / "home"))
    os.environ["PYTHONPATH"] = str(SRV / "handrail/src")
    project = Project(SRV, SRV / "home")
    os.environ.update(stories.surroundings(project))
    project.commit(stories.FILES)
    shown = {name: make_run(project, story) for name, story in stories.STORIES.items()}
    project.git("reset", "-q", "--hard")
    with lzma.open(folder / "shown.json.xz", "xt") as file:
        json.dump(shown, file)
    with tarfile.open(folder / "store.tar.xz", "x:xz") as archive:
        for name in ("home", "repo"):
            archive.add(SRV / name, name, filter=without_leftovers)


if __name__ == "__main__":
    release, version = sys.argv[1:]
    if release == "--inside":
        sys.exit(main(version))
    box = "bwrap --dev-bind / / --tmpfs /srv --unshare-uts --hostname example --ro-bind"
    inside = [sys.executable, __file__, "--inside", version]
    sys.exit(subprocess.call([*box.split(), release, SRV / "handrail", *inside]))
