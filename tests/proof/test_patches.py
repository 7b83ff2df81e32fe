"""Fake and honest patches, through `prove` and the real runners. All are model-labelled.

Each file in patches/ is a small project with its cases. `given` is committed, and `patch` is the
change. Both map a path to its whole text, to null, or to replacements, where `$` is the file's end.
`ends` is `proved`, `refused`, or the kind of the first doubt. A fake that ends `proved` is one that
no gate can catch.
"""

from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.harness import handrail

CASES = {
    name: project | case
    for file in sorted(Path(__file__).with_name("patches").glob("*.yaml"))
    for project in [YAML(typ="safe").load(file)]
    for name, case in project["cases"].items()
}
EXIT_CODES = {"proved": 0, "refused": 1}


def edit(folder, edits):
    for name, change in edits.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if change is None:
            path.unlink()
        elif isinstance(change, str):
            path.write_text(change)
        else:
            text = path.read_text()
            for old, new in change.items():
                assert old == "$" or text.count(old) == 1, old
                text = text + new if old == "$" else text.replace(old, new)
            path.write_text(text)


@pytest.mark.real_runner
@pytest.mark.parametrize("name", CASES)
def test_it_ends_as_the_evidence_says(project, name):
    case = CASES[name]
    edit(project.repo, case["files"])
    edit(project.repo, case.get("given", {}))
    project.commit({})
    edit(project.repo, case["patch"])

    ran = handrail("prove", "--repo", project.repo, "--test", case["test"], "--json")
    proof = ran.json
    ends = proof["doubts"][0]["kind"] if proof.get("doubts") else proof.get("verdict")
    assert (ends, ran.code) == (case["ends"], EXIT_CODES.get(case["ends"], 3)), ran.out
