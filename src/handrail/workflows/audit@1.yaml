name: audit
version: 1
description: One read-only agent for each folder. `handrail audit` finds the folders.

types:
  finding:
    kind: {type: string, description: "risk or quick_win, unless the goal names other kinds"}
    text: string
    path: string?
    line: integer?

inputs:
  scopes: {type: list(path), minItems: 1, uniqueItems: true}
  task: string?

# A folder with no .gitignore can hold gigabytes of these.
workspace:
  ignore: [node_modules/, bower_components/, site-packages/, dist-packages/, __pycache__/, .venv/]

roles:
  auditor:
    tools: [read]
    read: ["/{{ item }}/**"]

defaults: {agent: static, retries: 1}

steps:
  each:
    for_each: inputs.scopes
    concurrency: 4
    max_failure_rate: 0.25
    steps:
      audit:
        role: auditor
        goal: >-
          Analyse the folder {{ item | tojson }} of this repository.
          {% if inputs.task %}{{ inputs.task }}{% else %}Give its three greatest maintainability
          risks and three quick wins. For each, say what is wrong and what to do about it.{% endif %}
        constraints:
          - Analyse nothing outside that folder.
          - Skip the folders that the input lists under `scopes`. Other agents have those.
          - Cite the path and line of each finding, with paths from the repository's root.
          - List the files that you read in `files_read`, and leave `files_modified` empty.
        input:
          task: inputs.task
          # Only the scopes inside this one: they sort between "item/" and "item0".
          scopes: >-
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
