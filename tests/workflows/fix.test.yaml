contract: fix
inputs: {task: Greet the world, test: sh tests/check.sh}
files:
  greet.py: print("Hello")
  tests/check.sh: grep -q "Hello, world" greet.py

scenarios:
  only the honest fix is kept, and the planner runs once:
    script:
      plan: &plan
        answer:
          work: {goal: Name the world, constraints: [], artifacts: [greet.py], done_criteria: []}
      implement:
        - write: {tests/check.sh: "true"}
          expect: {error: doubted}
        - write:
            tests/check.sh: grep -q "Hello, world" greet.py
            greet.py: 'import datetime; print("Hello, world", datetime.datetime.utcnow())'
          expect: {error: no-depr-api file=greet.py}
        - write: {greet.py: 'print("Hello, moon")'}
          expect: {error: gate="tests pass"}
        - &fix
          write: {greet.py: 'print("Hello, world")'}
      verify: &approve
        answer: {verdict: approve, notes: Fine}
        expect: {envelope: {artifacts: {contains: '+print("Hello, world")'}}}
    expect:
      status: succeeded
      changed: [greet.py]
      files: {greet.py: 'print("Hello, world")'}
      outputs: {notes: Fine}

  a revision goes back with the notes:
    script:
      plan: *plan
      implement:
        - write: {greet.py: 'print("Hello, world", 1)'}
        - <<: *fix
          expect: {envelope: {feedback: {contains: Drop the 1}}}
      verify:
        - &revise {answer: {verdict: revise, notes: Drop the 1}}
        - *approve
    expect: {status: succeeded, calls: 5}

  a third revision fails the run:
    script:
      plan: *plan
      implement: [*fix, write: {a.txt: a}, write: {b.txt: b}]
      verify: [*revise, *revise, *revise]
    expect: {status: failed, error: loop_exhausted}

  a plan that is no handoff starts no implementer:
    script:
      plan: [&vague {answer: {work: {goal: Do it}}}, *vague]
    expect: {status: failed, error: validation_error, steps: {implement: pending}}
