name: revise
version: 1
description: Go on with a branch. `handrail revise` fills in its inputs, and `apply` adds the commit.

inputs:
  branch: revision
  task: {type: string, default: "", description: What the branch is for}
  note?: {type: string, pattern: '\S', description: What is to change}
  kind: {type: string, default: auto, description: "The kind of work, or `auto`"}
  claimed: {type: string, default: "", description: The kind that the flag or the commits claim}
  has_source: {type: boolean, default: true, description: Whether the branch changes any}
  onto?: {type: string, description: "What to call the starting revision, in the commit"}
  test: {type: string, pattern: '\S', description: The shell command that runs the tests}
  known_failures: {type: list(string), default: []}
  allow: {type: list(string), default: []}
  accepted: {type: list(string), default: [], description: "Doubts allowed in the branch as it stands, and in no new work"}

updates: branch

workspace: {copy: auto}

steps:
  # With nothing to change, an agent is needed only for a conflict or a break.
  check:
    when: not inputs.note
    bring: inputs.branch
    done:
      - name: tests pass
        tests: [sh, -c, "{{ inputs.test }}"]
        kind: "{{ inputs.kind }}"
        claimed: "{{ inputs.claimed }}"
        allow: ["{{ inputs.allow }}", "{{ inputs.accepted }}"]
        known_failures: "{{ inputs.known_failures }}"
        checks: auto
    next: end
    on_failure: bring

  bring:
    bring: inputs.branch
    on_conflict: keep

  fix:
    uses: fix
    with:
      task: >-
        [
          inputs.note and 'Revise the branch, as this note asks:\n\n' ~ inputs.note,
          steps.bring.output.conflicts and
            'The branch was merged into its base, and these files conflict. Resolve each so that the work of both sides stays: '
            ~ steps.bring.output.conflicts | join(', '),
          steps.bring.output.only_in_branch and
            'The base deleted or renamed these, and the checkout has the version of the branch. Keep each, or carry its change over and delete it: '
            ~ steps.bring.output.only_in_branch | join(', '),
          steps.bring.output.only_in_base and
            'The branch deleted or renamed these, and the checkout has the version of the base. Keep each, or carry its change over and delete it: '
            ~ steps.bring.output.only_in_base | join(', '),
          error and not steps.bring.output.conflicts and
            'The branch is refused as it stands. Mend it:\n\n'
            ~ [error.message, error.hint, error.detail] | select | join('\n'),
          inputs.task and 'The branch was made for this task:\n\n' ~ inputs.task,
        ] | select | join('\n\n')
      # A branch with source must stay a fix, or an agent could pass by undoing it.
      kind: (inputs.claimed or ('fix' if inputs.has_source else 'auto')) | work_kind
      test: inputs.test
      known_failures: inputs.known_failures
      allow: inputs.allow

outputs:
  notes: steps.fix.output and steps.fix.output.notes
