"""The stores that releases wrote, moved from /srv into a test's own folders."""

import hashlib
import json
import lzma
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from functools import cache
from pathlib import Path

from store import stories

STORES = Path(__file__).parents[1] / "fixtures/stores"
VERSIONS = sorted(path.name for path in STORES.iterdir())


@cache
def shown(version):
    """By the name of each run: its result, diff and events, as that release printed them."""
    with lzma.open(STORES / version / "shown.json.xz") as file:
        return json.load(file)


def unpack(project, version):
    """As it was stored. Its repository is not at the path that it names."""
    [archive] = (STORES / version).glob("*.tar.*")
    with tarfile.open(archive) as files:
        files.extractall(stored := project.folder / "stored", filter="data")
    if (stored / "repo").exists():
        shutil.copytree(stored / "repo", project.repo, dirs_exist_ok=True)
        stored /= "home"
    shutil.copytree(stored, project.home, dirs_exist_ok=True)
    shutil.rmtree(stored)


def move_in(project, monkeypatch, version):
    """With all that its runs need to go on."""
    unpack(project, version)
    [objects] = (project.home / "workspaces").iterdir()
    objects.rename(objects.with_name(hashlib.sha256(os.fsencode(project.repo)).hexdigest()[:16]))
    with closing(sqlite3.connect(project.home / "handrail.db")) as db, db:
        db.execute("UPDATE runs SET repo = ?", [str(project.repo)])
        moved = "CAST(replace(CAST(body AS TEXT), '\"/srv/repo\"', ?) AS BLOB)"
        db.execute(f"UPDATE events SET body = {moved} WHERE seq = 1", [f'"{project.repo}"'])
    for name, value in stories.surroundings(project).items():
        monkeypatch.setenv(name, value)
    project.script(stories.GOOD_AGENT)
