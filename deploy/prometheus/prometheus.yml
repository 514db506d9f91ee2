global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streamaudit
    static_configs:
      - targets: ["streamaudit:9464"]  # as in Compose; otherwise, the daemon's http.listen
