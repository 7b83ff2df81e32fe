# handrail test examples/triage.yaml
inputs: {ticket: I was charged twice for order 1042}

scenarios:
  a sure answer needs no person:
    script:
      classify:
        answer: &sure {team: billing, urgency: high, confidence: 0.9}
      draft: &draft
        answer: {reply: We are looking into it.}
    expect:
      status: succeeded
      steps: {confirm: skipped}
      outputs: {team: billing, urgency: high}

  an unsure answer waits:
    script:
      classify: &unsure
        answer: {<<: *sure, confidence: 0.4}
    expect: {status: needs_input, steps: {confirm: needs_input, draft: pending}}

  a person's choice replaces the agent's:
    script:
      classify: *unsure
      confirm: {reply: support}
      draft:
        <<: *draft
        expect: {envelope: {goal: {contains: the support team}}}
    expect: {status: succeeded, state: {team: support}}
