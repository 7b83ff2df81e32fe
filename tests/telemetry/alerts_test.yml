rule_files: [../../docs/alerts.yml]
evaluation_interval: 1m
tests:
  - name: trouble
    interval: 1m
    input_series:
      - {series: 'handrail_evals_total{contract="fix",type="policy",result="pass"}', values: 0+1x90}
      - {series: 'handrail_evals_total{contract="fix",type="policy",result="fail"}', values: 0+1x90}
      - {series: 'handrail_failures_total{contract="fix",class="tool",kind="tool_error"}', values: 0+1x90}
      - {series: 'handrail_dead_letters_open{contract="fix"}', values: 1x90}
      - {series: 'handrail_runs{contract="fix",status="paused"}', values: 1x90}
      - {series: 'handrail_cost_usd_total{contract="fix",agent="codex"}', values: 0+1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="HandrailEvalsFailing"}', value: 1}
          - {labels: '{alertname="HandrailPolicyViolation"}', value: 1}
          - {labels: '{alertname="HandrailProviderTrouble"}', value: 1}
          - {labels: '{alertname="HandrailDeadLetters"}', value: 1}
          - {labels: '{alertname="HandrailRunStuck"}', value: 1}
          - {labels: '{alertname="HandrailSpending"}', value: 1}
    alert_rule_test:
      - alertname: HandrailRunStuck
        eval_time: 80m
        exp_alerts:
          - exp_labels: {contract: fix, status: paused, severity: warning}
            exp_annotations: {summary: "A run of fix is paused; see: handrail runs"}

  - name: trouble in a contract's first run
    interval: 1m
    input_series:
      - {series: 'handrail_runs{contract="old",status="succeeded"}', values: 1x90}
      - {series: 'handrail_evals_total{contract="new",type="policy",result="fail"}', values: _x70 10x20}
      - {series: 'handrail_failures_total{contract="new",class="tool",kind="tool_error"}', values: _x70 5x20}
      - {series: 'handrail_cost_usd_total{contract="new",agent="codex"}', values: _x70 30x20}
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 80m, exp_samples: [{labels: "{}", value: 4}]}

  - name: a gc is no trouble
    interval: 1m
    input_series:
      - {series: 'handrail_evals_total{contract="fix",type="policy",result="pass"}', values: 900x70 500x20}
      - {series: 'handrail_evals_total{contract="fix",type="policy",result="fail"}', values: 900x70 500x20}
      - {series: 'handrail_failures_total{contract="fix",class="tool",kind="tool_error"}', values: 90x70 50x20}
      - {series: 'handrail_dead_letters_open{contract="fix"}', values: 0x90}
      - {series: 'handrail_runs{contract="fix",status="succeeded"}', values: 90x70 50x20}
      - {series: 'handrail_cost_usd_total{contract="fix",agent="codex"}', values: 900x70 500x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 80m, exp_samples: []}
