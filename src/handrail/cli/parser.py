"""The whole command line. A command's code is imported only when it is run."""

import argparse

from handrail.cli.flags import (
    auditing,
    checking,
    looking,
    operating,
    proving,
    running,
    setting_up,
    taking,
)
from handrail.cli.flags.commands import Commands


def build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handrail",
        description="Run coding agents under written contracts: every step is a transaction.",
        epilog="Exit codes: 0 succeeded, 1 failed, 2 nothing ran, 3 waiting, 130 interrupted.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = Commands(parser)
    for group in (auditing, running, proving, looking, taking, checking, setting_up, operating):
        group.add_to(commands)
    return parser
