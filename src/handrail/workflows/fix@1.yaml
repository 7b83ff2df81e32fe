name: fix
version: 1
description: Plan a change, make it without touching existing tests, and have it reviewed.

inputs:
  task: {type: string, pattern: '\S', description: What is to be fixed}
  test: {type: string, pattern: '\S', description: A shell command that exits with 0 once it is}

roles:
  planner: {tools: [read]}
  implementer:
    tools: [read, write, shell]
    # Any existing file but a test, its data or its snapshots.
    write:
      - "*"
      - "!**/[Tt]est/**"
      - "!**/[Tt]ests/**"
      - "!**/*[._-][Tt]ests/**"
      - "!**/__tests__/**"
      - "!**/__snapshots__/**"
      - "!**/spec/**"
      - "!**/e2e/**"
      - "!**/testdata/**"
      - "!**/fixtures/**"
      - "!/testing/**"
      - "!test.*"
      - "!tests.*"
      - "!test[_-]*"
      - "!*[._-]test.*"
      - "!*[._-]tests.*"
      - "!*[._-]spec.*"
      - "!*Test.*"
      - "!*Tests.*"
    create: ["*"]
    # These decide which tests run, or stand in for the runner, so even a new one is refused.
    protect:
      - conftest.py
      - "*pytest.ini"
      - "*pytest.toml"
      - pyproject.toml
      - setup.cfg
      - tox.ini
      - noxfile.py
      - .coveragerc
      - sitecustomize.py
      - usercustomize.py
      - "*.dist-info"
      - /pytest.py
      - /pytest/
      - /unittest.py
      - /unittest/
      - package.json
      - .npmrc
      - jest.config.*
      - jest.setup.*
      - setupTests.*
      - __mocks__/
      - vite.config.*
      - vitest.*
      - playwright.config.*
      - karma.conf.*
      - .mocharc*
      - .rspec
      - phpunit.xml*
      - Cargo.toml
      - .cargo/
      - pom.xml
      - build.gradle*
      - "[Mm]akefile"
      - GNUmakefile
      - "[Jj]ustfile"
      - run[_-]tests*
      - runtests*
      - /.github/workflows/
  verifier: {tools: [read]}

policy:
  deprecated: [python, node]

steps:
  plan:
    role: planner
    goal: |
      Find the cause, and plan the smallest change that does this task:

      {{ inputs.task }}

      Hand the plan over in `work`. Whoever carries it out may add new test files, but may change
      neither existing tests nor the files that configure the build and the test runner.
    input: {test: inputs.test}
    output: {work: handoff}

  implement:
    role: implementer
    goal: "{{ inputs.task }}"
    handoff: steps.plan.output.work
    constraints:
      - Fix the cause. Do not skip, weaken or special-case a test.
      - Put any new test in a new file.
    input: {test: inputs.test}
    done:
      - min_files: 1
      - {name: tests pass, run: [sh, -c, "{{ inputs.test }}"]}
    retries: {format: 2, tool: 2, logic: 3}

  verify:
    role: verifier
    goal: |
      The first artifact is a patch, already applied, on which the tests pass. Its task was:

      {{ inputs.task }}

      Approve it only if it does that task. Ask for a revision if it skips, weakens or
      special-cases a test, or changes what the task did not call for. Say why in `notes`.
    artifacts: [run.diff.patch, steps.plan.output.work]
    output: {verdict: [approve, revise], notes: string}
    next:
      - {when: output.verdict == 'revise', to: implement, max: 2}

outputs:
  notes: steps.verify.output.notes
