"""Scenarios' verdicts as JUnit XML."""

from typing import NamedTuple

from handrail.report import junit as xml


class Case(NamedTuple):
    file: str
    name: str
    seconds: float
    failure: str | None


def junit(cases: list[Case]) -> str:
    return xml.junit("handrail test", [_as_junit(case) for case in cases])


def _as_junit(case: Case) -> xml.JUnitCase:
    why = case.failure
    problem = xml.JUnitProblem("failure", why.partition("\n")[0], why) if why else None
    return xml.JUnitCase(case.file, case.name, case.seconds, problem)
