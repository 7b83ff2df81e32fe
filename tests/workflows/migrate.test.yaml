contract: migrate
inputs: {packages: [a, b], test: 'grep -q now "$PACKAGE/clock.py"'}
files:
  a/clock.py: &old "import datetime\nnow = datetime.datetime.utcnow()\n"
  b/clock.py: *old

scenarios:
  each lane migrates its own package:
    script:
      each[a].migrate:
        - expect: {error: no-depr-api file=a/clock.py}
        - write: {b/clock.py: &new "import datetime\nnow = datetime.datetime.now(datetime.UTC)\n"}
          expect: {error: role_violation}
        - &a {write: {a/clock.py: *new}}
      each[b].migrate: &b {write: {b/clock.py: *new}}
    expect:
      status: succeeded
      files: {a/clock.py: *new, b/clock.py: *new}

  lanes that pass alone and fail together change nothing:
    script:
      each[a].migrate: *a
      each[b].migrate: *b
      each: {gates: {tests pass: {exit: 1}}}
    expect: {status: failed, error: gate="tests pass", changed: []}

  one dead lane fails the run:
    script:
      each[a].migrate: *a
      each[b].migrate: [{}, {}, {}]
    expect: {status: failed, error: too_many_failures failed=1, changed: []}

  a task that an agent left undone goes back:
    inputs: {packages: [c], task: Add a note, test: "true", kind: docs}
    files: {c/README.md: "", c/x.py: ""}
    script:
      each[c].migrate: [{}, write: {c/README.md: A note}]
      each[c].verify: {answer: {verdict: revise, notes: It has no note}}
    expect: {status: succeeded, changed: [c/README.md]}

  a person confirms that there was nothing to do:
    inputs: &nothing {packages: [c], task: Add a note, test: "true"}
    files: &noted {c/README.md: A note, c/x.py: ""}
    script: &approved
      each[c].migrate: {}
      each[c].verify: {answer: {verdict: approve, notes: It has one}}
      unchanged: {reply: {done: true}}
    expect: {status: succeeded, changed: []}

  or denies it:
    inputs: *nothing
    files: *noted
    script: {<<: *approved, unchanged: {reply: {done: false}}}
    expect: {status: failed}
