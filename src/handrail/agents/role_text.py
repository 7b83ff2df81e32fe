"""A role's limits, in sentences that do not contradict each other."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from handrail.records.specs import Permissions

_EVERYTHING = (("*",), ("**",), ("**/*",), ("/**",))


def role_limits(role: Permissions, reads_by_shell: bool) -> list[str]:
    if not role.tools:
        return ["Use no tools. Work only from what is written here."]
    limits = [f"You may use these kinds of tool: {', '.join(role.tools)}. Start no sub-agents."]
    if role.read is not None:
        limits.append(f"The working folder holds only {_files(role.read)}. Read nothing else.")
    limits += _writing(role) if "write" in role.tools else ["Change no file in the project."]
    limits += _commands(role, reads_by_shell)
    if role.max_tool_calls is not None:
        limits.append(f"Make at most {role.max_tool_calls} tool calls.")
    if role.strict:
        return [*limits, "Any call outside these limits fails the attempt, even if it is denied."]
    return [*limits, "Work that breaks a limit is thrown away."]


def _writing(role: Permissions) -> list[str]:
    write, create = role.write or (), role.create or ()
    if (role.write is None and role.create is None) or write in _EVERYTHING:
        limits = ["You may add, change and delete files"]
    elif write and create:
        limits = [f"You may add, change and delete {_files(write)}"]
        limits.append(f"Beyond those you may only add new files: {_new_files(create)}")
    elif create:
        limits = [f"Change no existing file. You may add new files: {_new_files(create)}"]
    else:
        limits = [f"You may add, change and delete only {_files(write)}"]
    if role.protect:
        limits.append(f"Whatever else is allowed, never add or change {_files(role.protect)}")
    limits.append("Leave your changes in the working folder; do not commit them")
    return [f"{limit}." for limit in limits]


def _commands(role: Permissions, reads_by_shell: bool) -> list[str]:
    if "shell" not in role.tools:
        if reads_by_shell and "read" in role.tools:
            return ["Run no tests or other programs, except plain commands that read files."]
        return ["You have no shell, so you cannot run tests or commands."]
    if role.commands is None:
        return []
    filters = "" if role.strict else " You may pipe their output into `head`, `tail` or `grep`."
    return [f"Run only commands that start with: {_listed(role.commands)}.{filters}"]


def _new_files(globs: Sequence[str]) -> str:
    return "anywhere" if tuple(globs) in _EVERYTHING else _files(globs)


def _files(globs: Sequence[str]) -> str:
    """In .gitignore syntax a later pattern wins, and `!` takes files out again."""
    phrases = []
    for negated, run in groupby(globs, key=lambda glob: glob.startswith("!")):
        patterns = tuple(glob.removeprefix("!") for glob in run)
        if negated:
            phrases.append(f"except those that match {_listed(patterns)}")
        elif phrases:
            phrases.append(f"but again those that match {_listed(patterns)}")
        else:
            everything = patterns in _EVERYTHING
            phrases.append("any file" if everything else f"files that match {_listed(patterns)}")
    return ", ".join(phrases) or "no file"


def _listed(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items) or "(none)"
