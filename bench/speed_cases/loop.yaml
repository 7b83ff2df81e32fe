workspace: none
defaults: {agent: noop}
agents:
  noop: {provider: python, call: "noop:answer"}
state:
  count: {type: integer, default: 0}
steps:
  work:
    goal: Do nothing
    set: {count: state.count + 1}
    next:
      - {when: state.count < 2000, to: work, max: 2000}
