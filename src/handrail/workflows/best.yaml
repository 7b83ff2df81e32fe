name: best
version: 1
description: Have each agent fix the same task, and keep the proved change that passes most of their tests.

inputs:
  task: {type: string, pattern: '\S', description: What is to be fixed}
  test: {type: string, pattern: '\S', description: A shell command that runs the tests}
  kind?: proof.kind
  agents: {type: array, minItems: 1, items: {type: string, pattern: '\S'}}
  known_failures: {type: list(string), default: []}
  allow: {type: list(string), default: []}

steps:
  each:
    for_each: inputs.agents
    pick: proof
    steps:
      fix:
        uses: fix
        agent: "{{ item }}"
        with:
          task: inputs.task
          kind: inputs.kind
          test: inputs.test
          known_failures: inputs.known_failures
          allow: inputs.allow

outputs:
  notes: steps.each.output.notes
