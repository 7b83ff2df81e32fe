"""Start Temporal, PostgreSQL and two workers on loopback, until Ctrl-C. Nothing is kept.

    scripts/install-servers.sh && .venv/bin/python scripts/dev-cluster.py [-- COMMAND...]

With a command, run it with the cluster's settings, stop, and exit as it did.
"""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.cluster import Cluster  # noqa: E402


def main(command):
    with Cluster(ui=not command) as cluster:
        for _ in range(2):
            cluster.start_worker()
        if command:
            return subprocess.call(command, env=os.environ | cluster.settings)
        path = ROOT / ".dev/env"
        path.parent.mkdir(mode=0o700, exist_ok=True)  # the file holds the store's password
        lines = [f"export {name}={shlex.quote(text)}\n" for name, text in cluster.settings.items()]
        path.write_text("".join(lines))
        print(f"Two workers are listening. In another shell:  . {shlex.quote(str(path))}")
        print(f"Temporal's own view is at http://127.0.0.1:{cluster.ui_port}")
        print(f"The logs are in {cluster.folder}. Ctrl-C stops and removes it all.", flush=True)
        try:
            signal.pause()
        finally:
            path.unlink(missing_ok=True)


for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, lambda *_: sys.exit(130))
try:
    sys.exit(main(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:]))
except SystemError as error:
    sys.exit(str(error))
