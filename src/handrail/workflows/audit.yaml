name: audit
version: 2
description: One read-only agent for each folder. `handrail audit` finds the folders.

types:
  finding:
    kind: {type: string, description: "risk or quick_win, unless the goal names other kinds"}
    text: string
    path: string?
    line: integer?
    quote?: {type: string, description: "that line of the file, copied exactly"}
    work?: {type: proof.kind, description: "the kind of work that mends it; `fix` if behaviour changes"}
  verdict:
    finding: {type: integer, description: "its place in the list, from 1"}
    refuted: boolean
    reason: string

inputs:
  scopes: {type: list(path), minItems: 1, uniqueItems: true}
  task: string?
  verify: {type: boolean, default: false, description: Have a second agent check each finding}
  context: {type: list(string), default: [], description: Globs that every agent may read}
  folders:
    description: The folder of each scope that is only a part of one
    type: object
    additionalProperties: {type: string}
    default: {}
  inside:
    description: The scopes that lie within each. Without it, every lane searches `scopes`
    type: [object, "null"]
    additionalProperties: {type: array, items: {type: string}}
    default: null
  globs:
    description: For each scope, what to add to its checkout or (after `!`) to take out
    type: object
    additionalProperties: {type: array, items: {type: string}}
    default: {}

# A folder with no .gitignore can hold gigabytes of these.
workspace:
  ignore: [node_modules/, bower_components/, site-packages/, dist-packages/, __pycache__/, .venv/]

roles:
  auditor: &reader
    tools: [read]
    read:
      - "/{{ item }}/**"
      - "{{ inputs.globs.get(item, []) }}"
      - "{{ inputs.context }}"
  verifier: *reader

defaults:
  agent: static
  retries: {format: 1, tool: 1, logic: 1, total: 1, wait: 15m}

steps:
  each:
    for_each: inputs.scopes
    concurrency: 4
    max_failure_rate: 0.25
    steps:
      audit:
        role: auditor
        goal: >-
          Analyse the folder {{ inputs.folders.get(item, item) | tojson }} of this repository.
          {% if inputs.task %}{{ inputs.task }}{% else %}Give its three greatest maintainability
          risks and three quick wins. For each, say what is wrong and what to do about it.{% endif %}
        constraints:
          - Analyse nothing outside that folder. Manifests and instructions at the root are context.
          - >-
            Skip vendored and generated code, and the folders that the input lists under `scopes`.
            Other agents have those, and any of this folder's files that your checkout lacks.
          - >-
            Cite the path and line of each finding, with paths from the repository's root, and
            copy that line into `quote`.
          - List the files that you read in `files_read`. Give `files_modified` as `[]`, not null.
        input:
          task: inputs.task
          folder: inputs.folders.get(item, item)
          # Only the scopes inside this one: they sort between "item/" and "item0".
          scopes: >-
            inputs.inside.get(item, []) if inputs.inside is not none else
            inputs.scopes | reject('eq', '.') | list if item == '.' else
            inputs.scopes | select('gt', item ~ '/') | select('lt', item ~ '0') | list
        output:
          summary: string
          findings:
            type: array
            items: {anyOf: [{type: string}, {$ref: finding}]}
          files_read: list(string)
          files_modified: list(string)
        partial: accept
        done:
          - name: a partial answer has read some file
            assert: >-
              status != 'partial'
              or (output.files_read | length > 0 and (tools.read > 0 or tools.used == 0))
          - &some_tool_worked
            name: not every tool use failed
            assert: tools.used == 0 or tools.failed < tools.used
      verify:
        when: inputs.verify and steps.audit.output.findings | length > 0
        role: verifier
        goal: >-
          Another agent reported the input's findings about the folder
          {{ inputs.folders.get(item, item) | tojson }}. Read the code, and try to refute each.
        constraints:
          - Refute a finding only if the code shows that it is wrong. Say what shows it.
          - A finding that is true but minor, or that you cannot check from these files, stands.
        input:
          task: inputs.task
          findings: steps.audit.output.findings
        output: {verdicts: list(verdict)}
        done:
          - *some_tool_worked
          - name: each finding has one verdict
            assert: >-
              output.verdicts | map(attribute='finding') | sort
              == range(1, steps.audit.output.findings | length + 1) | list
        # The findings were paid for, so they stand, and the report says that nobody checked them.
        on_failure: end
