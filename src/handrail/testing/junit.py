"""Verdicts as JUnit XML."""

import re
from xml.etree import ElementTree

from handrail.system.text import printable

Case = tuple[str, str, float, str | None]  # file, name, seconds, and why it failed if it did


def junit(cases: list[Case]) -> str:
    counts = {"tests": str(len(cases)), "failures": str(sum(bool(case[3]) for case in cases))}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="handrail test", errors="0")
    for file, name, seconds, why in cases:
        named = {"classname": _xml(file), "name": _xml(name), "time": f"{seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", named)
        if why:
            first = _xml(why.partition("\n")[0])
            ElementTree.SubElement(case, "failure", message=first).text = _xml(why)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
