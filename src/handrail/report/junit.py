"""JUnit XML, for scenarios and for the audit."""

from collections import Counter
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from handrail.system.text import xml_safe


class JUnitProblem(NamedTuple):
    tag: Literal["failure", "error", "skipped"]
    message: str
    detail: str


class JUnitCase(NamedTuple):
    group: str
    name: str
    seconds: float
    problem: JUnitProblem | None = None
    output: str | None = None


def junit(suite_name: str, cases: list[JUnitCase], output: str | None = None) -> str:
    tags = Counter(case.problem.tag for case in cases if case.problem)
    counts = {
        "tests": str(len(cases)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "skipped": str(tags["skipped"]),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=suite_name)
    for group, name, seconds, problem, printed in cases:
        named = {"classname": xml_safe(group), "name": xml_safe(name), "time": f"{seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", named)
        if problem:
            element = ElementTree.SubElement(case, problem.tag, message=xml_safe(problem.message))
            element.text = xml_safe(problem.detail)
        if printed:
            ElementTree.SubElement(case, "system-out").text = xml_safe(printed)
    if output:
        ElementTree.SubElement(suite, "system-out").text = xml_safe(output)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
