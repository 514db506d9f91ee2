# A trial on one machine, without TLS. Every port is on loopback.
#   GRAFANA_PASSWORD=... docker compose -f deploy/compose/compose.yaml up
services:
  kafka:
    extends: { file: kafka.yaml, service: kafka }

  streamaudit:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    depends_on:
      kafka: { condition: service_healthy }
    restart: unless-stopped
    stop_grace_period: 2m
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./streamaudit.toml:/etc/streamaudit/streamaudit.toml:ro
      - state:/var/lib/streamaudit

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ../grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../grafana/provider.yaml:/etc/grafana/provisioning/dashboards/streamaudit.yaml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/streamaudit.json:ro

volumes:
  kafka:
  prometheus:
  state:
