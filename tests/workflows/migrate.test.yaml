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
