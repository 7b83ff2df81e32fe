"""What most commands begin with."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager

from handrail.records.settings import Settings
from handrail.runs.settings import settings_from
from handrail.store import open_store
from handrail.store.base import Store


@contextmanager
def opened(args: Namespace) -> Iterator[tuple[Settings, Store]]:
    settings = settings_from(args.store, args.engine, args.remote)
    with closing(open_store(settings)) as store:
        yield settings, store
