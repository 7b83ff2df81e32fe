contract: best
inputs: {task: Greet the world, test: grep -q world greet.txt, agents: [codex, claude]}
files: {greet.txt: "Hello\n"}

scenarios:
  the smaller change is kept, and a revision counts towards its size:
    script:
      each[codex].fix.plan: &plan
        answer:
          work: {goal: Edit it, constraints: [], artifacts: [greet.txt], done_criteria: []}
      each[codex].fix.implement:
        - &small {write: {greet.txt: "Hello, world\n"}}
        - write: {more.txt: "More\n"}
      each[codex].fix.verify:
        - answer: {verdict: revise, notes: Say more}
        - &approve {answer: {verdict: approve, notes: Fine}}
      each[claude].fix.plan: *plan
      each[claude].fix.implement: *small
      each[claude].fix.verify: *approve
    expect:
      status: succeeded
      changed: [greet.txt]
      steps: {each: {picked: claude}}
