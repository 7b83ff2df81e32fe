"""A provider that pip installs from a package of its own passes the basic conformance cases."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from agents import test_conformance as conformance
from support.agent_docs import outcomes
from support.harness import handrail

from handrail.agents.registry import provider_named

SOURCE = Path(__file__).parents[1] / "support" / "tiny_provider.py"
ENTRY_POINTS = "[handrail.providers]\ntiny = handrail_tiny\nbroken = gone\ncommand = gone\n"
BASIC = "answer, edit, denied tool, denied path, malformed answer, refusal, cut answer, 429, 401"


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    folder, info = tmp_path_factory.mktemp("tiny"), "handrail_tiny-1.dist-info"
    path = folder / "handrail_tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.write(SOURCE, "handrail_tiny.py")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: handrail-tiny\nVersion: 1")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/entry_points.txt", ENTRY_POINTS)
        wheel.writestr(f"{info}/RECORD", "")
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "install"]
    subprocess.run([*pip, "-q", "--no-index", "--target", folder / "site", path], check=True)
    return folder / "site"


@pytest.fixture(autouse=True)
def installed(site_packages, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(site_packages)])
    provider_named.cache_clear()


@pytest.mark.real_cli  # the suite's contract declares every real agent
@pytest.mark.parametrize("case", BASIC.split(", "))
def test_conformance(trial_on, case):
    trial = trial_on("api-openai", outcomes()[case]["api-openai"])
    trial.prepare = lambda agent: agent.entry.update(provider="tiny")
    getattr(conformance, f"test_{case.replace(' ', '_')}")(trial)
    assert trial.evidence()[0].version == "1"


def check(project, agent, role=""):
    return handrail(
        "check", project.contract(f"steps:\n  work: {{goal: Work, agent: '{agent}', {role}}}")
    )


def test_a_limit_that_it_cannot_hold_is_refused(project):
    assert check(project, "tiny:http://127.0.0.1:9").code == 0
    ran = check(project, "tiny:http://127.0.0.1:9", "max_tool_calls: 1")
    assert ran.code == 2 and "max_tool_calls" in ran.err


def test_one_that_does_not_load_is_named(project):
    ran = check(project, "broken")
    assert ran.code == 2 and 'the provider "broken" (gone) does not load' in ran.err


def test_a_package_cannot_replace_a_provider_of_handrails_own(project):
    assert check(project, "command:true").code == 0
