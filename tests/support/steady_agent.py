"""A `command` agent whose work follows from its envelope and its files alone.

It notes a digest of those in the folder's `calls`. The folder's `pace` says how long each takes.
"""

import hashlib
import json
import random
import sys
import time
from pathlib import Path

folder, envelope = Path(sys.argv[1]), json.load(sys.stdin)
files = {path.name: path.read_text() for path in sorted(Path().glob("file-*"))}
asked = [envelope["goal"], envelope["item"], envelope["feedback"], files]
digest = hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:12]
with (folder / "calls").open("a") as log:
    log.write(f"{envelope['step']} {digest}\n")
time.sleep(random.Random((folder / "pace").read_text() + digest).random() / 10)

rng = random.Random(digest)
name = "shared" if rng.random() < 0.25 else digest  # so that some lanes conflict
Path(f"file-{name}").write_text(f"{digest}\n" * rng.randint(1, 3))
answer = {"status": "failed" if rng.random() < 0.1 else "success", "again": rng.random() < 0.4}
print(answer if rng.random() < 0.05 else json.dumps(answer))
