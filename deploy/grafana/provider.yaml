apiVersion: 1
providers:
  - name: streamaudit
    type: file
    options:
      path: /etc/grafana/dashboards
