contract: review
files: {greet.py: "print('Hello')\n"}

scenarios:
  no finding is a good answer:
    script:
      change: &change {stdout: "+print('Hello')"}
      each[correctness].review: &none {answer: {findings: []}}
      each[tests].review: *none
      each[security].review: *none
    expect: {status: succeeded, calls: 3, outputs: {findings: []}}

  a place that does not exist goes back, and a finding that blocks is still the output:
    script:
      change: *change
      each[correctness].review:
        - answer: {findings: [{file: greet.py, line: 2, severity: blocking, problem: No world}]}
          expect: {error: gate="cited places exist"}
        - answer:
            findings: &found [{file: greet.py, line: 1, severity: blocking, problem: No world}]
      each[tests].review: *none
      each[security].review: *none
    expect: {status: failed, calls: 4, outputs: {findings: *found}}
