"""The settings that judge a branch: its base's, or it could choose its own judge."""

import tempfile
from pathlib import Path

from msgspec import structs

from handrail.contract.document import joined
from handrail.contract.settings import REPO_FILE, RepoSettings, repo_settings
from handrail.records.failures import HandrailError
from handrail.workspace.git.user_branches import UserBranches


def settings_at(repo: Path, base: str, *, only: bool = False) -> RepoSettings:
    """Unless `only`, those on disk count where the base has none, and for what is copied."""
    on_disk = RepoSettings() if only else repo_settings(repo)
    if not (files := UserBranches(repo).files_at(base, str(REPO_FILE.parent))):
        return on_disk
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        try:
            committed = repo_settings(Path(folder))
        except HandrailError:  # the change may be what mends that file
            if only:
                raise
            return on_disk
    if str(REPO_FILE) not in files:
        return on_disk
    copy = joined(committed.workspace.copy, on_disk.workspace.copy)
    return structs.replace(
        committed,
        test=committed.test or on_disk.test,
        workspace=structs.replace(committed.workspace, copy=copy),
    )


def test_command(given: str | None, team: RepoSettings) -> str:
    if given is not None and not given.strip():
        raise HandrailError("--test must give a command")
    if not (test := given or team.test):
        raise HandrailError(f"name the test command with --test, or as `test` in {REPO_FILE}")
    return test
