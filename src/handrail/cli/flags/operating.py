"""The commands for those who operate many runs."""

from handrail.cli.flags.commands import Commands


def add_to(commands: Commands) -> None:
    commands.add("relay", "relay", "show what the relay has learned")
    commands.flag("--reset", "forget all outcomes so far")
    commands.flag("--json", "print one JSON object")

    commands.add("metrics", "metrics", "print Prometheus metrics of all runs")

    arg = commands.add("worker", "worker", "carry out effects for runs on Temporal")
    arg("--jobs", type=int, default=4, help="calls at once, and as many gates (default: 4)")
