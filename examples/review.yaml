# git diff main > /tmp/change.patch
# handrail run examples/review.yaml --agent codex -i patch=@/tmp/change.patch
name: review
version: 1
description: Three reviewers read one change in parallel. The run fails if any of them blocks it.

types:
  comment: {path: path, line: integer, text: string}
  review:
    verdict: [approve, block]
    comments: list(comment)

inputs:
  patch: string

roles:
  reviewer: {tools: [read]}

steps:
  reviews:
    parallel:
      correctness:
        role: reviewer
        goal: Review this patch for wrong results and unhandled cases. Block only for a real fault.
        artifacts: [inputs.patch]
        output: review
      security:
        role: reviewer
        goal: Review this patch for security holes. Block only for one that can be exploited.
        artifacts: [inputs.patch]
        output: review
      tests:
        role: reviewer
        goal: Review the tests of this patch. Block only if new behaviour has none.
        artifacts: [inputs.patch]
        output: review
    next:
      - when: "'block' in steps.reviews.lanes.values() | map(attribute='output.verdict') | list"
        to: fail
        reason: >-
          {% for name, lane in steps.reviews.lanes.items() if lane.output.verdict == 'block' %}The
          {{ name }} reviewer blocks it.{% for each in lane.output.comments %}
          {{ each.path }}:{{ each.line }}: {{ each.text }}{% endfor %} {% endfor %}

outputs:
  comments: steps.reviews.lanes.values() | map(attribute='output.comments') | sum(start=[])
