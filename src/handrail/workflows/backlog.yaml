name: backlog
version: 1
description: Fix each ticket by itself. `apply --branches` then gives a branch for each.

x-words: &words {type: string, pattern: '\S'}
x-test: &test {type: [string, "null"], pattern: '\S'}

inputs:
  tickets:
    type: array
    minItems: 1
    items:
      anyOf:
        - *words
        - type: object
          properties:
            id:
              description: It ends a branch's name
              type: [string, integer]
              minimum: 0
              maxLength: 100
              pattern: '^\w([\w+-]|\.[\w+-])*$'
            task: *words
            test: *test
          required: [task]
        - type: object
          description: As `gh issue list --json number,title,body` prints it
          properties:
            number: {type: integer, minimum: 0}
            title: *words
            body: {type: [string, "null"]}
            test: *test
          required: [number, title]
  test?: {type: string, pattern: '\S', description: For each ticket that has no test of its own}
  known_failures: {type: list(string), default: []}
  allow: {type: list(string), default: []}

steps:
  each:
    for_each: inputs.tickets | tickets
    key: item.id
    merge: false
    together:
      name: tests pass together
      tests: [sh, -c, "{{ inputs.test or inputs.tickets | tickets | map(attribute='test') | select | unique | join(' && ') }}"]
      known_failures: "{{ inputs.known_failures }}"
    steps:
      fix:
        uses: fix
        with:
          task: item.task
          test: item.test or inputs.test
          known_failures: inputs.known_failures
          allow: inputs.allow

outputs:
  fixed: steps.each.lanes | map(attribute='key') | list
