contract: audit
inputs: {scopes: [a, b, c, d]}
files: {a/x.py: "", b/x.py: "", c/x.py: "", d/x.py: ""}

scenarios:
  one scope in four may fail:
    script:
      each[*].audit: &fine
        answer: {summary: Fine, findings: [], files_read: [], files_modified: []}
      each[b].audit: &down [fault: provider_timeout, fault: crashed]
    expect:
      status: succeeded
      steps: {"each[*].audit": succeeded, "each[b].audit": failed}

  two may not, and an auditor that writes has failed:
    script:
      each[*].audit: *fine
      each[a].audit:
        - &writes {<<: *fine, write: {a/x.py: changed}, expect: {error: role_violation}}
        - *writes
      each[b].audit: *down
    expect: {status: failed, error: too_many_failures failed=2 total=4, changed: []}

  findings stand when their verifier fails:
    inputs: {scopes: [a], verify: true}
    script:
      each[a].audit:
        answer: {summary: Thin, findings: [No tests], files_read: [a/x.py], files_modified: []}
      each[a].verify: *down
    expect: {status: succeeded, steps: {"each[a].audit": succeeded, "each[a].verify": failed}}
