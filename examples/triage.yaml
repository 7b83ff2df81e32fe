# handrail run examples/triage.yaml --agent codex -i ticket="I was charged twice for order 1042"
name: triage
version: 1
description: Sort a support ticket, ask a person if unsure, and draft a reply. No repository.

workspace: none

inputs:
  ticket: string

state:
  team: [billing, engineering, support]

roles:
  clerk: {tools: []}

steps:
  classify:
    role: clerk
    goal: Choose the team for this ticket, and say how urgent it is and how sure you are.
    input: {ticket: inputs.ticket}
    output:
      team: [billing, engineering, support]
      urgency: [low, normal, high]
      confidence: {type: number, minimum: 0, maximum: 1}
    set: {team: output.team}

  confirm:
    when: steps.classify.output.confidence < 0.7
    ask: "Which team should take this ticket? The agent guessed {{ state.team }}.\n{{ inputs.ticket }}"
    output:
      team: [billing, engineering, support]
    set: {team: output.team}

  draft:
    role: clerk
    goal: Draft a short reply, saying that the {{ state.team }} team has the ticket.
    constraints: [Promise no refund and no date.]
    input: {ticket: inputs.ticket}
    output: {reply: string}
    done:
      - {name: at most 600 characters, assert: output.reply | length <= 600}

outputs:
  team: state.team
  urgency: steps.classify.output.urgency
  reply: steps.draft.output.reply
