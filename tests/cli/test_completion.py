import subprocess

import pytest
from support.harness import handrail


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("handrail re", {"resume", "retry", "record", "replay", "relay"}),
        ("handrail audit --f", {"--fail-fast", "--format"}),
        ("handrail apply last --b", {"--branch"}),
        ("handrail run fi", set()),  # left to the shell's own file names
    ],
)
def test_bash_offers_commands_and_their_flags(line, offered):
    script = handrail("completion", "bash").out
    ask = f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}; _handrail; echo ${{COMPREPLY[@]}}"
    found = subprocess.run(["bash", "-c", script + ask], capture_output=True, text=True, check=True)
    assert set(found.stdout.split()) == offered
