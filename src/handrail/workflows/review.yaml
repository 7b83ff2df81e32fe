name: review
version: 1
description: Have a branch's change read by reviewers. It fails if a finding blocks.

types:
  finding:
    file: path
    line: {type: integer, minimum: 1}
    severity: [blocking, minor]
    problem: {type: string, pattern: '\S'}

inputs:
  base: {type: string, pattern: '^[^\s-]\S*$', default: main, description: The branch that it left}
  task: {type: string, default: "", description: What the change is meant to do}

roles:
  reviewer: {tools: [read]}

# A secret in the change is masked, and is for the reviewers to report.
policy: {secrets: redact}

defaults:
  retries: {format: 2, tool: 2, logic: 2, wait: 15m}

steps:
  change:
    env: {BASE: "{{ inputs.base }}"}
    run: |
      start=$(git merge-base "$BASE" HEAD) || {
        echo "Cannot tell where this branch left $BASE. Name another with -i base=BRANCH," \
          "or in a shallow clone fetch more history." >&2
        exit 1
      }
      git diff --quiet "$start" HEAD && { echo "Nothing has changed since $BASE." >&2; exit 1; }
      # Through a file, since a pipe would hide a failure of git. The whole may be too large to keep.
      diff=$(mktemp) && trap 'rm -f "$diff"' EXIT &&
        git diff --stat=200 "$start" HEAD > "$diff" &&
        git diff "$start" HEAD -- . \
          ':!*.lock' ':!*-lock.json' ':!*-lock.yaml' ':!*.min.js' ':!*go.sum' >> "$diff" &&
        head -c 1000000 "$diff"
    output: string
    retries: 0

  each:
    for_each: [correctness, tests, security]
    steps:
      review:
        role: reviewer
        goal: |
          Review the change in the artifact, for its {{ item }} alone. Your checkout has it applied.
          {% if inputs.task %}
          It is meant to do this: {{ inputs.task }}
          {% endif %}
          Report only what the change brings in or leaves undone. Cite a file and line as they are
          in the checkout, or as they were in a file that the change deletes.
          A finding is `blocking` only if the change must not be merged with it.
          No finding at all is a good answer.
        artifacts:
          - >-
            steps.change.output | truncate(150000, true,
            '\n[The diff is cut here. Read the other files in the list at its top yourself.]')
        output: {findings: list(finding)}
        done:
          - name: cited places exist
            env:
              BASE: "{{ inputs.base }}"
              PLACES: "{% for each in output.findings %}{{ each.line }} {{ each.file }}\n{% endfor %}"
            run: |
              text_of() {
                if [ -f "./$1" ]; then cat "./$1"
                else git cat-file blob "$(git merge-base "$BASE" HEAD):./$1" 2> /dev/null; fi
              }
              printf '%s\n' "$PLACES" | {
                status=0
                while read -r line file; do
                  [ -z "$line" ] || [ "$(text_of "$file" | grep -ac '')" -ge "$line" ] ||
                    { echo "There is no line $line in $file."; status=1; }
                done
                exit $status
              }
    next:
      - when: >-
          steps.each.lanes | map(attribute='output.findings') | sum(start=[])
          | selectattr('severity', 'eq', 'blocking') | list | length > 0
        to: fail
        reason: a finding blocks the change
        keep_outputs: true

outputs:
  findings: steps.each.lanes | map(attribute='output.findings') | sum(start=[])
