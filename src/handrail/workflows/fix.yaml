name: fix
version: 2
description: Plan a change, make it, prove it with the tests, and have it reviewed.

inputs:
  task: {type: string, pattern: '\S', description: What is to be fixed}
  test: {type: string, pattern: '\S', description: The shell command that runs the tests}
  kind?: {type: proof.kind, description: "The kind of work, if not a fix or as the task's prefix says"}
  allow:
    type: list(proof.doubt)
    default: []
    description: Kinds of doubt to accept without asking
  known_failures:
    type: list(string)
    default: []
    description: Globs of the names of tests that may fail

workspace: {copy: auto}

defaults:
  retries: {wait: 15m}

roles:
  planner: {tools: [read]}
  # It may edit tests and manifests, as a maintainer would. The gate sees what such edits do.
  implementer: {tools: [read, write, shell]}
  verifier: {tools: [read]}

policy:
  deprecated: [python, node]

steps:
  plan:
    role: planner
    goal: |
      Plan the smallest change that does this task. For a bug, first find its cause.

      {{ inputs.task }}

      Hand the plan over in `work`. Its kind of work is `{{ (inputs.kind or inputs.task) | work_kind }}`, whose rule is:
      {{ (inputs.kind or inputs.task) | work_rule(inputs.allow) }}

      If the task is done already, answer with the status `failed`, and say where in `summary`.
    input: {test: inputs.test}
    output:
      work: handoff
      kind?:
        type: proof.kind
        description: >-
          Leave it out, unless the task cannot be done under that rule. Then name the kind that it
          is, which a person must accept. A feature is a `fix`.
    failed: final

  implement:
    role: implementer
    goal: "{{ inputs.task }}"
    handoff: steps.plan.output.work
    constraints:
      - Fix the cause. Do not skip, weaken or special-case a test, and do not silence a check.
      - "{{ (steps.plan.output.kind or inputs.kind or inputs.task) | work_rule(inputs.allow) }}"
      - Change what an existing test expects only if the task calls for that.
      - >-
        If the task is done already, or cannot honestly be done, as when a test contradicts it,
        answer with the status `failed` and say why in `summary`. That is a good answer, and it
        ends the run.
    input: {test: inputs.test}
    done:
      - min_files: 1
      - name: tests pass
        tests: [sh, -c, "{{ inputs.test }}"]
        kind: "{{ (steps.plan.output.kind or inputs.kind or inputs.task) | work_kind }}"
        claimed: "{{ (inputs.kind or inputs.task) | work_kind }}"
        allow: "{{ inputs.allow }}"
        known_failures: "{{ inputs.known_failures }}"
    failed: final
    on_retry: mend
    retries: {format: 2, tool: 2, logic: 3, wait: 15m}

  verify:
    role: verifier
    goal: |
      The first artifact is a patch, already applied. The second is what the tests showed of it,
      with any doubts. The third is the plan. The task was:

      {{ inputs.task }}

      Approve the patch only if it does that task. Tests cannot show these, so look for them:
      - half a fix, which leaves a part of the task or a like case undone;
      - code that special-cases the inputs of a test, or swallows an error;
      - a fix for another bug, or new code that only its test calls;
      - a change that the task did not call for, which may break what no test covers.

      Ask for a revision if you find one, or a doubt that the task does not explain. Say why in
      `notes`.
    artifacts: [run.diff.review, steps.implement.proof, steps.plan.output.work]
    output: {verdict: [approve, revise], notes: string}
    next:
      - {when: output.verdict == 'revise', to: implement, max: 2}

outputs:
  notes: steps.verify.output.notes
