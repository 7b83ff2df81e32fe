# handrail run examples/bugfix.yaml --agent codex -i bug="A price of 0 is shown as blank"
name: bugfix
version: 1
description: Reproduce a bug with a failing test first. Then fix it, leaving that test alone.

inputs:
  bug: string

workspace: {copy: auto}

roles:
  tester:
    tools: [read, write, shell]
    create: ["/tests/**/test_*.py"]
  fixer:
    tools: [read, write, shell]
    write: ["/src/**"]

policy:
  deprecated: [python]

budget: {calls: 12}

steps:
  reproduce:
    role: tester
    goal: "Write one new test file that fails because of this bug: {{ inputs.bug }}"
    output: {test_file: path}
    done:
      - {name: the named test is the only new file, assert: "diff.added == [output.test_file]"}
      # pytest exits with 1 when a test ran and failed, and otherwise when it could not run.
      - {name: the new test fails, run: [pytest, -q, "{{ output.test_file }}"], exit: 1}

  fix:
    role: fixer
    goal: "Fix this bug, which {{ steps.reproduce.output.test_file }} shows: {{ inputs.bug }}"
    done:
      # The new test fails on this step's checkpoint, so it must pass now, and no other may break.
      - {name: the tests prove it, tests: pytest -q, prove: true}
      - max_files: 3
    retries: {logic: 2}

outputs:
  test_file: steps.reproduce.output.test_file
