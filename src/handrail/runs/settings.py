"""The settings, from arguments or else from the environment."""

import os
from pathlib import Path

from handrail.records.failures import HandrailError
from handrail.records.settings import Settings


def settings_from(
    store: str | None = None, engine: str | None = None, remote: str | None = None
) -> Settings:
    store = store or os.environ.get("HANDRAIL_STORE") or None
    engine = engine or os.environ.get("HANDRAIL_ENGINE") or None
    remote = remote or os.environ.get("HANDRAIL_REMOTE") or None
    engine = None if engine == "local" else engine
    if store and not store.startswith(("postgresql://", "postgres://")):
        raise HandrailError("--store takes postgresql://...; without it the store is SQLite")
    if engine and not engine.startswith("temporal://"):
        raise HandrailError("--engine takes local or temporal://HOST:PORT")
    if engine and not store:
        raise HandrailError("Temporal's workers share the log through --store postgresql://...")
    return Settings(_home(), store, engine, remote)


def _home() -> Path:
    if named := os.environ.get("HANDRAIL_HOME"):
        return Path(named).expanduser().absolute()
    from platformdirs import user_state_path

    usual = user_state_path("handrail")
    if " " not in str(usual):
        return usual
    # As on macOS, where a space in a checkout's path would break many a Makefile.
    plain = Path.home() / ".local/state/handrail"
    if usual.exists() and not plain.exists():
        _move(usual, plain)
    return plain


def _move(old: Path, new: Path) -> None:
    """The link is for the paths that its runs have stored."""
    try:
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)
        old.symlink_to(new)
    except OSError as error:
        if not new.exists():  # or else another process has just moved it
            message = f"cannot move {old} to {new}: {error.strerror}"
            raise HandrailError(f"{message}; move it, or set HANDRAIL_HOME") from None
