name: backlog
version: 1
description: Fix each ticket by itself. `apply --branches` then gives a branch for each.

inputs:
  tickets: list(handrail.ticket)
  test?: {type: string, pattern: '\S', description: For each ticket that has no test of its own}
  known_failures: {type: list(string), default: []}
  allow: {type: list(proof.doubt), default: []}

steps:
  each:
    for_each: inputs.tickets
    key: item.id
    depends_on: item.depends_on + item.stacked_on
    merge: false
    together:
      name: tests pass together
      tests: [sh, -c, "{{ inputs.test or inputs.tickets | map(attribute='test') | select | unique | join(' && ') }}"]
      known_failures: "{{ inputs.known_failures }}"
      checks: auto
    steps:
      fix:
        uses: fix
        with:
          task: item.task
          kind: item.kind
          test: item.test or inputs.test
          known_failures: inputs.known_failures
          allow: inputs.allow + item.allow

outputs:
  fixed: steps.each.lanes | map(attribute='key') | list
