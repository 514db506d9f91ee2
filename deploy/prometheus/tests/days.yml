# promtool test rules deploy/prometheus/tests/*
# Each alert is quiet at one time, and fires at another.
rule_files: [../alerts.yml]
evaluation_interval: 1d

tests:
  - interval: 1d
    input_series:
      - series: streamaudit_oldest_pending_timestamp_seconds
        values: 3600x40
    alert_rule_test:
      - { alertname: StreamauditReviewOverdue, eval_time: 30d }
      - alertname: StreamauditReviewOverdue
        eval_time: 31d
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: An inspection has waited for over 30 days. }
