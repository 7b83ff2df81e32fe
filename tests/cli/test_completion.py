import subprocess

import pytest
from support.harness import handrail


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("handrail ret", {"retry"}),
        ("handrail audit --fa", {"--fail-fast", "--fail-on"}),
        ("handrail apply last --b", {"--branch", "--branches"}),
        ("handrail completion f", {"fish"}),
        ("handrail run fi", {"first.yaml"}),
    ],
)
def test_bash_offers_commands_flags_choices_and_files(line, offered, tmp_path):
    (tmp_path / "first.yaml").touch()
    script = handrail("completion", "bash").out
    script += f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}\n"
    script += "_shtab_handrail; echo ${COMPREPLY[@]}"
    found = subprocess.check_output(["bash"], input=script, text=True, cwd=tmp_path)
    assert set(found.split()) == offered
