"""The append-only log of every run, and the evidence that it refers to."""

from handrail.records.settings import Settings
from handrail.store.base import Store


def open_store(settings: Settings) -> Store:
    if settings.store:
        from handrail.store.postgres import PostgresStore

        return PostgresStore(settings.store)
    from handrail.store.sqlite import SqliteStore

    return SqliteStore(settings.home)
