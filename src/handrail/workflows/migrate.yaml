name: migrate
version: 2
description: Replace deprecated calls, one lane for each package, and test the merged result.

inputs:
  packages: {type: list(path), minItems: 1, uniqueItems: true}
  test:
    type: string
    pattern: '\S'
    description: A shell command, run from the repository's root with the folder in $PACKAGE
  task:
    type: string
    default: Replace every use of a deprecated Python or Node API.
  allow:
    type: list(proof.doubt)
    default: []
    description: Kinds of doubt to accept without asking
  known_failures:
    type: list(string)
    default: []
    description: Globs of the names of tests that may fail

workspace: {copy: auto}

roles:
  migrator:
    tools: [read, write, shell]
    write: ["/{{ item }}/**"] # its tests too, since they may hold deprecated calls

policy:
  deprecated: [python, node]

steps:
  each:
    for_each: inputs.packages
    steps:
      migrate:
        role: migrator
        goal: "In the folder {{ item | tojson }}: {{ inputs.task }}"
        constraints:
          - Keep the behaviour as it is.
          - Do not skip, weaken or delete a test.
        input: {test: inputs.test}
        done:
          - {name: no file is deleted, assert: not diff.deleted}
          - no_deprecated: ["/{{ item }}/**"]
          - name: tests pass
            tests: [sh, -c, "{{ inputs.test }}"]
            env: {PACKAGE: "{{ item }}"}
            allow: "{{ inputs.allow }}"
            known_failures: "{{ inputs.known_failures }}"
        on_retry: mend
        retries: {logic: 2, wait: 15m}
