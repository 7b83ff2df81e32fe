"""Making the changes that a scenario describes."""

from pathlib import Path
from xml.etree import ElementTree

from handrail.records.failures import HandrailError
from handrail.system.text import encode
from handrail.testing.document import SECRET, Files, TestsDoc
from handrail.workspace.git.patches import apply_patch

_MADE_UP_TOKEN = "ghp_" + "0" * 36


def with_secrets(text: str) -> str:
    return text.replace(SECRET, _MADE_UP_TOKEN)


def report_tests(checkout: Path, tests: TestsDoc) -> None:
    """As a runner would, where the gate looks unasked. `a.py::test_x` keeps just that name."""
    suite = ElementTree.Element("testsuite")
    for names, mark in (
        (tests.passed, None),
        (tests.failed, "failure"),
        (tests.skipped, "skipped"),
    ):
        for name in names:
            unit, _, own = name.rpartition("::")
            case = ElementTree.SubElement(suite, "testcase", classname=unit or "tests", name=own)
            if mark:
                ElementTree.SubElement(case, mark)
    (folder := checkout / "scenario-reports").mkdir(exist_ok=True)
    ElementTree.ElementTree(suite).write(folder / "TEST-scripted.xml")


def change(folder: Path, files: Files, patch: str) -> None:
    """The files first, and then the patch."""
    try:
        for name, text in files.items():
            path = folder / name
            if not path.parent.resolve().is_relative_to(folder.resolve()):
                raise HandrailError(f"{name} lies beyond a link that leaves the repository")
            if text is None or path.is_symlink():
                path.unlink(missing_ok=True)
            if text is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(with_secrets(text).encode())
    except OSError as error:
        raise HandrailError(f"cannot write {name}: {error.strerror}") from None
    if patch:
        apply_patch(folder, encode(with_secrets(patch)))
