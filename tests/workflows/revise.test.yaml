contract: revise
inputs: {branch: greet, test: grep -q world greet.txt}
files: {greet.txt: "Hello\n"}
branches:
  greet: {greet.txt: "Hello, world\n"}
  broken: {greet.txt: "Hello, word\n"}

scenarios:
  a sound branch needs no agent:
    expect: {status: succeeded, calls: 0, changed: [greet.txt]}

  a red branch is mended:
    inputs: {branch: broken}
    script:
      fix.plan: &plan
        answer:
          work: {goal: Edit it, constraints: [], artifacts: [greet.txt], done_criteria: []}
      fix.implement: {write: {greet.txt: "Hello, world\n"}}
      fix.verify: &approve {answer: {verdict: approve, notes: Fine}}
    expect: {status: succeeded, calls: 3, steps: {check: failed}}

  a note is acted on, and the verifier may ask for more:
    inputs: {note: End it with a bang}
    script:
      fix.plan: *plan
      fix.implement: [write: {greet.txt: "Hello, world.\n"}, write: {greet.txt: "Hello, world!\n"}]
      fix.verify: [answer: {verdict: revise, notes: That is a full stop}, *approve]
    expect: {status: succeeded, calls: 5, steps: {check: skipped}}
