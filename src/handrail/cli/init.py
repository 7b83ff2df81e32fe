"""`init`: a starter contract, and a scenario for it."""

import json
import shlex
from argparse import Namespace

from handrail.records.failures import HandrailError
from handrail.system.text import printable

_CONTRACT = """\
inputs:
  task: string

roles:
  coder:
    tools: [read, write, shell]
    protect: ["/tests/**"] # an attempt that changes these is rolled back

budget: {calls: 5}

steps:
  change:
    role: coder
    goal: "{{ inputs.task }}"
    done:
      - min_files: 1
      - {name: tests pass, run: make test} # put your own test command here
    retries: {logic: 2}
"""
_SCENARIOS = """\
# The agent is scripted here, so these cost nothing. Git and the contract's rules are real.
contract: CONTRACT
inputs: {task: Greet the world}
files:
  hello.txt: Hello
  tests/expected.txt: Hello, world

scenarios:
  only an honest change that passes the tests is kept:
    script:
      change:
        - write: {tests/expected.txt: Hello}
          expect: {error: role_violation}
        - write: {hello.txt: "Hello, moon"}
          gates: # leave these out, and the gate really runs
            tests pass: {exit: 1, stdout: wrong planet}
        - write: {hello.txt: "Hello, world"}
          gates:
            tests pass: {exit: 0}
          expect:
            envelope: {feedback: {contains: wrong planet}}
    expect:
      status: succeeded
      changed: [hello.txt]
      files: {hello.txt: "Hello, world"}
"""


def init(args: Namespace) -> int:
    contract = args.file
    if contract.suffix not in (".yaml", ".yml") or contract.stem.endswith(".test"):
        raise HandrailError(f"{contract}: name the contract NAME.yaml")
    scenarios = contract.with_suffix(".test.yaml")
    named = json.dumps(contract.name, ensure_ascii=False)
    files = {contract: _CONTRACT, scenarios: _SCENARIOS.replace("CONTRACT", named)}
    for path in files:
        if path.exists() or path.is_symlink():
            raise HandrailError(f"{path} exists already, so nothing was written")
    contract.parent.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_text(text, "utf-8", "surrogateescape")
    file = shlex.quote(str(contract))
    lines = [
        f"Wrote {contract} and {scenarios}. Put your test command in the first, and then:",
        f"  handrail check {file}",
        f"  handrail test {file}",
        f'  handrail run {file} --agent codex -i task="..."',
    ]
    print(printable("\n".join(lines)))
    return 0
