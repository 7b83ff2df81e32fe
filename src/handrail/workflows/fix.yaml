name: fix
version: 2
description: Plan a change, make it, prove it with the tests, and have it reviewed.

inputs:
  task: {type: string, pattern: '\S', description: What is to be fixed}
  test: {type: string, pattern: '\S', description: The shell command that runs the tests}
  kind?:
    type: string
    enum: [fix, refactor, docs, tests, deps, flaky, auto]
    description: The kind of work, if not a fix or as the task's prefix says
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
  # Its checkout is its own. Only tests are taken from it, and only if they fail.
  verifier: {tools: [read, write, shell]}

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
    output:
      subject?: {type: string, description: "For the commit: what changed, in the imperative, in 60 characters"}
    done:
      - min_files: 1
      - name: tests pass
        tests: [sh, -c, "{{ inputs.test }}"]
        kind: "{{ (steps.plan.output.kind or inputs.kind or inputs.task) | work_kind }}"
        claimed: "{{ (inputs.kind or inputs.task) | work_kind }}"
        allow: "{{ inputs.allow }}"
        known_failures: "{{ inputs.known_failures }}"
        checks: auto
    failed: final
    on_retry: mend
    retries: {format: 2, tool: 2, logic: 3, wait: 15m}

  verify:
    role: verifier
    goal: |
      Find out whether a change does this task:

      {{ inputs.task }}

      The first artifact is its patch, which your checkout already holds. The second is what the
      tests showed of it: any doubts, `marks` on lines that deserve a look, and earlier
      `challenges` with their answers. A third, if there is one, is the plan.

      {% if run.proof and run.proof.kind in ('docs', 'tests') -%}
      No behaviour is meant to change. Read the patch beside the code that it is about. `approve`
      if it is true to that code, and covers all that the task names. Otherwise answer `revise`,
      and say in `notes` what is wrong or missing. Leave no test.
      {%- else -%}
      Its tests pass, but its author wrote them, and may have misread the task. So first decide
      from the task alone what the right behaviour is. Then try these, by running the code:
      1. Do the change's tests assert what the task asks for? Run each example that the task
         gives, and compare the result with the task's words, exactly.
      2. Is it half a fix? Try every part of the task, other callers of the faulty code, and like
         inputs: another type or size, an empty one, a boundary.
      3. Did it break what worked? Try what else goes through the changed lines.
      4. Does it special-case a test's input, swallow an error, mend another bug, or add code that
         only its test calls? Does the task explain each doubt?

      If you find no fault, `approve`. If you find one, answer `revise`, name the input and the
      right result in `notes`, and leave a test that fails because of that fault. It will be run
      on the change: if it passes, your objection is dropped. Only a fault that no test can show
      may go without one.
      {%- endif %}
    constraints:
      - >-
        What your test expects must follow from the task, or from behaviour that worked before
        and that the task does not change. Say which in `notes`. Your own taste is no ground, nor
        is an older bug that the task does not cover. Where the task allows several results,
        accept each.
      - >-
        Write it as the project writes tests, through public names, and where the test command
        finds it; in a new file if you can. Run it, and see it fail for the reason that you give.
        One that hangs, cannot load or fails only at times counts for nothing.
      - >-
        Do not mend the change. Only test files are taken from your checkout: no source, and no
        settings of the runner, such as `conftest.py`. They are delivered with the change, so
        leave only what is worth keeping.
    input: {test: inputs.test}
    artifacts: [run.diff.review, run.proof, steps.plan.output.work]
    output: {verdict: [approve, revise], notes: string}
    challenge:
      of: implement
      when: output.verdict == 'revise'
      reason: "{{ output.notes }}"
      max: 2

outputs:
  notes: steps.verify.output.notes
