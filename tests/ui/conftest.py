import threading
from contextlib import closing

import pytest

from handrail.runs.settings import settings_from
from handrail.store.sqlite import SqliteStore
from handrail.ui.server import Server


@pytest.fixture
def site(handrail_home):
    """The address of a real server, in this process."""
    with closing(SqliteStore(handrail_home)) as store, Server(settings_from(), store, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.url
        server.shutdown()
