import re
from pathlib import Path

import pytest
from support.harness import handrail

from handrail.cli import commands
from handrail.cli.parser import COMMANDS


def test_the_help_leads_with_a_few_commands_and_lists_each_once():
    groups = [re.findall(r"(?m)^  ([a-z]+) ", part) for part in handrail("-h").out.split("\n\n")]
    first, *others = filter(None, groups)
    assert {"prove", "run", "apply"} <= set(first) and len(first) <= 8
    files = Path(commands.__file__).parent.glob("[a-z]*.py")
    assert sorted(sum(others, first)) == sorted(file.stem for file in files)


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"worker"}))
def test_flags_for_many_machines_show_only_when_asked_for(command):
    usual = handrail(command, "--help").out
    assert not re.search("--(store|engine|remote|detach)", usual)
    if "--help-all" in usual:
        assert "--engine" in handrail(command, "--help-all").out
