from textwrap import dedent

import pytest
from support.harness import handrail


@pytest.fixture
def scenarios(tmp_path):
    """Runs `handrail test` on a contract and its scenario file. @DIR@ is their folder."""

    def run(contract, text, *flags):
        for name, content in (("flow.yaml", contract), ("flow.test.yaml", text)):
            content = dedent(content).lstrip("\n").replace("@DIR@", str(tmp_path))
            (tmp_path / name).write_text(content, "utf-8")
        return handrail("test", tmp_path / "flow.test.yaml", *flags)

    return run
