# A whole stack to try the exporter on. See docs/deployment.md.
name: pg-queue-exporter

services:
  postgres:
    image: postgres:17.6
    command: [postgres, -c, shared_preload_libraries=pg_stat_statements]
    environment:
      POSTGRES_DB: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the postgres superuser}
      MONITOR_PASSWORD: ${MONITOR_PASSWORD:?choose a password for the monitor role}
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - ./init.sql:/docker-entrypoint-initdb.d/init.sql:ro
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

  # No depends_on: the exporter must run, and say so, while the database is down.
  exporter:
    build: ../..
    environment:
      DATA_SOURCE_URI: postgres:5432/app
      DATA_SOURCE_USER: monitor
      DATA_SOURCE_PASS: ${MONITOR_PASSWORD:?choose a password for the monitor role}
    ports: ["127.0.0.1:10187:10187"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 256m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../alerts:/etc/prometheus/alerts:ro
      - prometheus:/prometheus
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ../../alerts/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the Grafana admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pg-queue-exporter.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/pg-queue-exporter.yml:ro
      - ../../dashboards/pg-queue-exporter.json:/etc/grafana/dashboards/pg-queue-exporter.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  postgres:
  prometheus:
  alertmanager:
  grafana:
