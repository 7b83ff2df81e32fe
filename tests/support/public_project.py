"""A small Python project that someone else wrote, fetched as its source distribution."""

import subprocess
import sys
import tarfile

RELEASE = "inflection==0.5.1"
SOURCE, TESTS = "inflection/__init__.py", "test_inflection.py"
PLAN = {
    "answer": {"work": {"goal": "Do it", "constraints": [], "artifacts": [], "done_criteria": []}}
}
APPROVE = {"answer": {"verdict": "approve", "notes": "It does the task"}}

KEEPS_BOTH = {"sh": f"sed -i -E '/^(<{{7}} |={{7}}$|>{{7}} )/d' {SOURCE} {TESTS}"}  # of a conflict


def download(folder):
    """Gives the folder of its files."""
    flags = ["--quiet", "--no-deps", "--no-binary", "inflection", "--dest", folder]
    subprocess.run([sys.executable, "-m", "pip", "download", *flags, RELEASE], check=True)
    (archive,) = folder.glob("*.tar.gz")
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.gz")


def adds(name, body, expected, more=""):
    """A scripted call that adds a function and its test. Any two of these conflict."""
    function = f"\n\ndef {name}(word):\n    return {body}{more}\n"
    test = f"\n\ndef test_{name}():\n    assert inflection.{name}('a_b') == {expected!r}\n"
    return {
        "sh": f"cat >> {SOURCE} <<'END'\n{function}END\ncat >> {TESTS} <<'END'\n{test}END",
        "answer": {"summary": f"Added {name}, with a test."},
    }
