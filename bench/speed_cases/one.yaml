workspace: none
defaults: {agent: noop}
agents:
  noop: {provider: python, call: "noop:answer"}
steps:
  work: {goal: Do nothing}
