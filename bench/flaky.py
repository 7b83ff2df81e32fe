"""How often `prove --kind flaky` proves a change to a test that fails one run in ten.

python bench/flaky.py [TRIES]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = "import random\n\ndef roll():\n    return random.randint(0, 9)\n"
TEST = """\
import unittest, dice

class Dice(unittest.TestCase):
    def test_positive(self):
        self.assertGreater(dice.roll(), 0)
"""
CHANGES = {"a fix": SOURCE.replace("(0,", "(1,"), "a comment": f"# Mended.\n{SOURCE}"}
COMMIT = "git init -qb main; git add .; git -c user.name=A -c user.email=a@example.com commit -qm A"


def is_proved(change):
    with tempfile.TemporaryDirectory() as repo, tempfile.TemporaryDirectory() as home:
        Path(repo, "dice.py").write_text(SOURCE)
        Path(repo, "test_dice.py").write_text(TEST)
        subprocess.run(COMMIT, shell=True, cwd=repo, check=True)
        Path(repo, "dice.py").write_text(change)
        flags = ["--kind=flaky", "--json", f"--test={sys.executable} -m unittest"]
        command, env = [sys.executable, "-m", "handrail", "prove"], {"HANDRAIL_HOME": home}
        ran = subprocess.run(command + flags, cwd=repo, env=os.environ | env, capture_output=True)
    proof = json.loads(ran.stdout)
    print(proof["verdict"], *proof["notes"], *(d["detail"] for d in proof["doubts"]), flush=True)
    return proof["verdict"] == "proved"


if __name__ == "__main__":
    tries = int(sys.argv[1]) if sys.argv[1:] else 20
    for name, change in CHANGES.items():
        print(f"{name}: proved in {sum(is_proved(change) for _ in range(tries))} of {tries}")
