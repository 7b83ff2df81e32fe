# Its state grows by 40 bytes on each turn.
workspace: none
defaults: {agent: noop}
agents:
  noop: {provider: python, call: "noop:note"}
inputs:
  items: list(integer)
state:
  notes: {type: list(string), default: []}
steps:
  work:
    goal: Take a note
    output: {note: string}
    set: {notes: "state.notes + [output.note]"}
    next:
      - {when: state.notes | length < inputs.items | length, to: work, max: 10000}
