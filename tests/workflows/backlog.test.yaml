contract: backlog
inputs:
  test: "true"
  tickets:
    - {id: greet, task: Greet the world, test: grep -q world greet.txt}
    - {id: part, task: Say goodbye, test: grep -q Goodbye greet.txt}
files: {greet.txt: "Hello\n"}

scenarios:
  each ticket is fixed by itself, though both edit one line:
    script:
      each[greet].fix.plan: &plan
        answer:
          work: {goal: Edit it, constraints: [], artifacts: [greet.txt], done_criteria: []}
      each[greet].fix.implement: &greet {write: {greet.txt: "Hello, world\n"}}
      each[greet].fix.verify: &approve {answer: {verdict: approve, notes: Fine}}
      each[part].fix.plan: *plan
      each[part].fix.implement: &part {write: {greet.txt: "Goodbye\n"}}
      each[part].fix.verify: *approve
    expect: {status: succeeded, calls: 6, changed: [], outputs: {fixed: [greet, part]}}

  a ticket that fails makes the run red, and holds up no other:
    script:
      each[greet].fix.plan: *plan
      each[greet].fix.implement: {answer: {status: failed, summary: A test contradicts it}}
      each[part].fix.plan: *plan
      each[part].fix.implement: [*part, write: {greet.txt: "Goodbye, all\n"}]
      each[part].fix.verify: [answer: {verdict: revise, notes: To whom?}, *approve]
    expect:
      status: failed
      steps: {"each[greet].fix": failed, "each[part].fix": succeeded}
