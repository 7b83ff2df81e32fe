workspace: none
defaults: {agent: noop}
agents:
  noop: {provider: python, call: "noop:answer"}
inputs:
  items: list(integer)
steps:
  each:
    for_each: inputs.items
    concurrency: 32
    steps:
      work: {goal: Do nothing}
