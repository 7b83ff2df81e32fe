"""A real test command in a folder of files, under the watcher that a proof uses."""

import os
import shutil
import subprocess
from pathlib import Path

from msgspec import structs

from handrail.proof.runners.watcher import watching

RUNNERS = Path(__file__).parents[2] / ".tools/runners"
# No tool may call home, or download anything.
OFFLINE = {
    **dict.fromkeys(("DO_NOT_TRACK", "TURBO_TELEMETRY_DISABLED", "TURBO_NO_UPDATE_NOTIFIER"), "1"),
    **dict.fromkeys(("CARGO_NET_OFFLINE", "NX_NO_CLOUD", "npm_config_offline"), "true"),
    "npm_config_update_notifier": "false",
    "UV_OFFLINE": "1",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
}


class Watched:
    def __init__(self, folder, files):
        self.checkout = folder / "a project"
        self.write(files)

    def write(self, files):
        for name, text in files.items():
            (self.checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (self.checkout / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def link_node_modules(self, *packages):
        (self.checkout / "node_modules").mkdir()
        for name in packages:
            (self.checkout / "node_modules" / name).symlink_to(RUNNERS / "node_modules" / name)

    def run(self, command, *, only=(), report=(), **variables):
        """Afterwards `done` is the last count of progress, and `output` is all that it printed."""
        shutil.rmtree(self.checkout / ".git/handrail-tests", ignore_errors=True)
        (self.checkout / ".git").mkdir(parents=True, exist_ok=True)
        env = os.environ | OFFLINE | variables
        with watching(self.checkout, env, command, only=only, report=report) as watcher:
            env = env | watcher.variables
            ran = subprocess.run(
                command, shell=True, cwd=self.checkout, env=env, capture_output=True, input=b""
            )
            watcher.hear(ran.stdout)
            run = watcher.result(ran.stdout.decode(), ran.stderr.decode())
            self.done, self.output = watcher.done, (ran.stdout + ran.stderr).decode()
        print(self.output)
        return structs.replace(run, exit_code=ran.returncode or run.exit_code)
