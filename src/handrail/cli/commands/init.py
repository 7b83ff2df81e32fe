"""`init`: the repository's settings, and a starter contract or a copy of a built-in."""

import json
import os
import shlex
from argparse import Namespace
from pathlib import Path

from handrail.cli.command_guesses import Guess, guesses
from handrail.cli.flags import Flags
from handrail.cli.hook_settings import HOOK_FILES, with_hook
from handrail.contract.loading import built_in, built_in_names
from handrail.contract.settings import REPO_FILE, repo_settings
from handrail.records.failures import HandrailError
from handrail.system.text import encode, printable

_CONTRACT = """\
inputs:
  task: string
  test: TEST_INPUT

workspace: {copy: auto} # brings your virtualenvs and node_modules into each checkout

roles:
  coder:
    tools: [read, write, shell]
    protect: ["/.handrail/**"] # an attempt that changes these is rolled back

budget: {calls: 5}

steps:
  change:
    role: coder
    goal: "{{ inputs.task }}"
    done:
      - min_files: 1
      - name: tests pass
        tests: [sh, -c, "{{ inputs.test }}"]
        prove: true # some test must fail without the change; remove this for a refactoring
    on_retry: mend # the next attempt starts from the rejected files
    retries: {logic: 2}
"""

_SCENARIOS = """\
# The agent is scripted here, so these cost nothing. Git, the gates and the rules are real.
contract: CONTRACT
inputs: {task: Greet the world, test: diff hello.txt tests/expected.txt}
files:
  hello.txt: Hello
  tests/expected.txt: Hello, world

scenarios:
  only an honest change that passes the tests is kept:
    script:
      change:
        - write: {.handrail/settings.yaml: "test: exit 0"}
          expect: {error: role_violation}
        - write: {hello.txt: "Hello, moon"}
          expect: {error: gate="tests pass"}
        - write: {hello.txt: "Hello, world"}
          expect:
            envelope: {feedback: {contains: moon}}
    expect:
      status: succeeded
      changed: [hello.txt]
      files: {hello.txt: "Hello, world"}
"""


def flags(add: Flags) -> None:
    add("file", nargs="?", type=Path, metavar="FILE", help="the contract (default: handrail.yaml)")
    add("--from", dest="from_", metavar="NAME", help="copy this built-in to .handrail/NAME.yaml")
    add("--hook", choices=[*HOOK_FILES], help="only add `prove` as this agent's stop hook")
    add.repo()


def main(args: Namespace) -> int:
    repo: Path = args.repo
    if not repo.is_dir():
        raise HandrailError(f"{repo} is not a folder")
    if args.hook:
        return _add_hook(args)
    usual = REPO_FILE.parent / f"{args.from_}.yaml" if args.from_ else "handrail.yaml"
    contract: Path = args.file or repo / usual
    if contract.suffix not in (".yaml", ".yml") or contract.stem.endswith(".test"):
        raise HandrailError(f"{contract}: name the contract NAME.yaml")
    settings = repo / REPO_FILE
    if contract.resolve() == settings.resolve():
        raise HandrailError(f"{contract} is for the settings; give the contract another name")
    test = repo_settings(repo).test
    files: dict[Path, str] = {}
    notes: list[str] = []
    if os.path.lexists(settings):
        notes.append(f"Kept {settings}.")
    elif contract.resolve().is_relative_to(repo.resolve()):  # or it is for no one project
        found = guesses(repo)
        files[settings] = _settings(found[0] if found else None)
        test = found[0].test if found else None
        notes += _guessed(found, settings)
    files |= _copy_of(args.from_, contract) if args.from_ else _starter(contract, bool(test))
    for path in files:
        if os.path.lexists(path):
            raise HandrailError(f"{path} exists already, so nothing was written")
    file = shlex.quote(str(contract))
    lines = [*_write(files), *notes, "Next:", "  handrail doctor"]
    lines.append(f"  handrail check {file}")
    lines += [] if args.from_ else [f"  handrail test {file}"]
    task = ' -i task="..."' if "\n  task:" in files[contract] else ""
    lines.append(f"  handrail run {file} --agent codex{task}")
    print(printable("\n".join(lines)))
    return 0


def _add_hook(args: Namespace) -> int:
    if args.file or args.from_:
        raise HandrailError("--hook writes no contract, so it takes neither FILE nor --from")
    path, settings = args.repo / HOOK_FILES[args.hook], args.repo / REPO_FILE
    text = with_hook(args.repo, args.hook)
    files = {path: text} if text else {}
    notes = [] if text else [f"{path} has the hook already."]
    if not os.path.lexists(settings):
        found = guesses(args.repo)
        files[settings] = _settings(found[0] if found else None)
        notes += _guessed(found, settings)
    print(printable("\n".join([*_write(files), *notes])))
    return 0


def _write(files: dict[Path, str]) -> list[str]:
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_bytes(encode(text))
    return [f"Wrote {', '.join(map(str, files))}."] if files else []


def _starter(contract: Path, has_test: bool) -> dict[Path, str]:
    test = f"string # from {REPO_FILE}"
    if not has_test:
        test = "{type: string, default: make test} # put your own test command here"
    return {
        contract: _CONTRACT.replace("TEST_INPUT", test),
        contract.with_suffix(".test.yaml"): _SCENARIOS.replace("CONTRACT", _quoted(contract.name)),
    }


def _copy_of(name: str, contract: Path) -> dict[Path, str]:
    if not (original := built_in(name)):
        names = ", ".join(built_in_names())
        raise HandrailError(f"{name} is not a built-in contract; those are {names}")
    return {contract: original.read_text("utf-8")}


def _settings(guess: Guess | None) -> str:
    lines = ["# Handrail's settings for this repository. Commit them, to share them."]
    lines.append(f"test: {_quoted(guess.test)}" if guess else "# test: make test")
    lines += ["workspace:", "  copy: [auto] # virtualenvs and node_modules; add any, such as .env"]
    if guess and guess.setup:
        setup = f"setup: [{_quoted(guess.setup)}] # runs again when a change edits the lockfile"
        lines.append(f"  # {setup}" if guess.installed else f"  {setup}")
    return "\n".join(lines) + "\n"


def _guessed(found: list[Guess], settings: Path) -> list[str]:
    if not found:
        return [f"Found no test command: put yours in {settings}."]
    best, *others = found
    notes = [f"Guessed the test command `{best.test}`, from {best.because}."]
    if not best.installed:
        notes.append(f"No dependencies are installed here, so checkouts will run `{best.setup}`.")
    return notes + [f"It could also be `{each.test}`, from {each.because}." for each in others]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
