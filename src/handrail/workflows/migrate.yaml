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
    default: ""
    description: What to do in each package, if not to replace deprecated Python and Node calls
  kind?: {type: proof.kind, description: "The kind of work, if it is no refactoring"}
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
  verifier: {tools: [read]}

policy:
  deprecated: [python, node]

steps:
  each:
    for_each: inputs.packages
    steps:
      migrate:
        role: migrator
        goal: >-
          In the folder {{ item | tojson }}:
          {{ inputs.task or 'Replace every use of a deprecated Python or Node API.' }}
        constraints:
          - "{{ inputs.kind | work_rule(inputs.allow) if inputs.kind else 'Keep the behaviour as it is.' }}"
          - Do not skip, weaken or delete a test.
        input: {test: inputs.test}
        done:
          - {name: no file is deleted, assert: not diff.deleted}
          - no_deprecated: "{% if not inputs.task %}/{{ item }}/**{% endif %}"
          - name: tests pass
            tests: [sh, -c, "{{ inputs.test }}"]
            # A package may need no change, or one only to its tests.
            kind: auto
            claimed: "{{ inputs.kind or 'refactor' }}"
            env: {PACKAGE: "{{ item }}"}
            allow: "{{ inputs.allow }}"
            known_failures: "{{ inputs.known_failures }}"
            checks: auto
        on_retry: mend
        retries: {logic: 2, wait: 15m}

      # No gate can tell whether a task of your own was done, or had nothing to do here.
      verify:
        when: inputs.task != '' and not (steps.migrate.diff.added or steps.migrate.diff.modified)
        role: verifier
        goal: |
          An agent left the folder {{ item | tojson }} as it was. Its task was:

          {{ inputs.task }}

          Approve only if nothing in that folder needs a change. Otherwise name the places in `notes`.
        output: {verdict: [approve, revise], notes: string}
        next:
          - {when: output.verdict == 'revise', to: migrate, max: 2}
        retries: {wait: 15m}

  unchanged:
    when: inputs.task != '' and not (steps.each.diff.added or steps.each.diff.modified)
    ask: No file was changed in any package. Is the task done already?
    output: {done: boolean}
    next:
      - {when: not output.done, to: fail, reason: The agents changed nothing}
