import json

import pytest
from support.harness import handrail


class Audits:
    """`handrail audit` on the project, with its scripted agent."""

    def __init__(self, project):
        self.project, self.out = project, project.folder / "reports"

    @staticmethod
    def says(*findings, **more):
        fields = {"summary": "Read.", "findings": findings, "files_read": [], "files_modified": []}
        return {"answer": fields | more}

    def packages(self, *names):
        self.project.commit({f"packages/{name}/a.py": "one = 1\ntwo = 2\n" for name in names})

    def arguments(self, *more):
        return ["audit", self.project.repo, "--agent", self.project.agent, "--out", self.out, *more]

    def script(self, **calls):
        """By package. Any other finds nothing."""
        steps = {f"each[packages/{name}].audit": each for name, each in calls.items()}
        self.project.script({"*": [self.says()]} | steps)

    def __call__(self, *more, **calls):
        self.script(**calls)
        return handrail(*self.arguments(*more))

    def read(self, name):
        return (self.out / name).read_text("utf-8")

    @property
    def summary(self):
        return json.loads(self.read("summary.json"))

    @property
    def statuses(self):
        return [result["status"] for result in self.summary["results"]]


@pytest.fixture
def audit(project):
    return Audits(project)
