"""The append-only log of every run, and the evidence that it refers to."""

from contextlib import suppress
from importlib.util import find_spec

from handrail.records.failures import HandrailError, missing_extra
from handrail.records.settings import Settings
from handrail.store.base import Store


def open_store(settings: Settings) -> Store:
    with suppress(OSError):  # whatever needs the folder next will say what is wrong with it
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(settings.home.iterdir()):  # it may be inside a repository
            (settings.home / ".gitignore").write_text("*\n")
    if settings.store:
        if not find_spec("psycopg"):
            extra = "temporal" if settings.engine else "postgres"
            raise HandrailError(f"to use PostgreSQL, {missing_extra(extra)}")
        from handrail.store.postgres import PostgresStore

        return PostgresStore(settings.store)
    from handrail.store.sqlite import SqliteStore

    return SqliteStore(settings.home)
