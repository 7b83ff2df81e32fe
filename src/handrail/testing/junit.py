"""Verdicts as JUnit XML."""

from typing import NamedTuple
from xml.etree import ElementTree

from handrail.system.text import xml_safe


class Case(NamedTuple):
    file: str
    name: str
    seconds: float
    failure: str | None


def junit(cases: list[Case]) -> str:
    counts = {"tests": str(len(cases)), "failures": str(sum(bool(case.failure) for case in cases))}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="handrail test", errors="0")
    for file, name, seconds, why in cases:
        named = {"classname": xml_safe(file), "name": xml_safe(name), "time": f"{seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", named)
        if why:
            first = xml_safe(why.partition("\n")[0])
            ElementTree.SubElement(case, "failure", message=first).text = xml_safe(why)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
