# Example Prometheus rules for `handrail metrics`. See monitoring.md.
# They subtract an earlier value: increase() would read the fall after `handrail gc` as a burst.
# A series that is new since then counts from zero, unless nothing at all was scraped then.
groups:
  - name: handrail
    rules:
      - record: handrail:evals:rise1h
        expr: |
          clamp_min(handrail_evals_total - handrail_evals_total offset 1h, 0)
            or (handrail_evals_total and on () handrail_runs offset 1h)

      - alert: HandrailEvalsFailing
        expr: |
          sum by (contract, type) (handrail:evals:rise1h{result="fail"})
            / (sum by (contract, type) (handrail:evals:rise1h) >= 10) > 0.25
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the {{ $labels.type }} evals of {{ $labels.contract }} fail"

      - alert: HandrailPolicyViolation
        expr: sum by (contract) (handrail:evals:rise1h{type=~"policy|tool", result="fail"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "An attempt of {{ $labels.contract }} broke its role or a policy"

      - alert: HandrailProviderTrouble
        expr: |
          sum by (contract) (
            handrail_failures_total{class="tool"} - handrail_failures_total{class="tool"} offset 15m
              or (handrail_failures_total{class="tool"} and on () handrail_runs offset 15m)
          ) >= 5
        labels: {severity: warning}
        annotations:
          summary: "Calls of {{ $labels.contract }} time out, crash or are rate limited"

      - alert: HandrailDeadLetters
        expr: sum by (contract) (handrail_dead_letters_open) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.contract }} has dead letters; see: handrail runs --dead"

      - alert: HandrailRunStuck
        expr: sum by (contract, status) (handrail_runs{status=~"paused|needs_input|interrupted"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A run of {{ $labels.contract }} is {{ $labels.status }}; see: handrail runs"

      - alert: HandrailSpending
        expr: |
          sum(handrail_cost_usd_total)
            - (sum(handrail_cost_usd_total offset 1h) or 0 * count(handrail_runs offset 1h)) > 20
        labels: {severity: critical}
        annotations:
          summary: Agents cost over $20 in the last hour
