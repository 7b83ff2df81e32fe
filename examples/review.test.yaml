# handrail test examples/review.yaml
inputs: {patch: "+os.system(name)"}

scenarios:
  all approve, and their comments are gathered:
    script:
      reviews[correctness].correctness: &approve
        answer: {verdict: approve, comments: []}
        expect: {envelope: {artifacts: ["+os.system(name)"]}}
      reviews[security].security: *approve
      reviews[tests].tests:
        answer: {verdict: approve, comments: [&note {path: a.py, line: 1, text: Name this}]}
    expect: {status: succeeded, outputs: {comments: [*note]}}

  one block fails the run:
    script:
      reviews[correctness].correctness: *approve
      reviews[security].security:
        answer: {verdict: block, comments: [{path: a.py, line: 1, text: Shell injection}]}
      reviews[tests].tests: *approve
    expect: {status: failed, error: {contains: Shell injection}}

  a reviewer that gives no verdict has not approved:
    script:
      reviews[correctness].correctness: *approve
      reviews[security].security: [answer: Looks good to me, answer: Looks good to me]
      reviews[tests].tests: *approve
    expect: {status: failed, error: too_many_failures}
