# Prometheus with the alert rules, and Grafana with the dashboard, read-only on http://127.0.0.1:3000.
x-contained: &contained
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  cap_drop: [ALL]
  logging: {driver: local}

services:
  prometheus:
    <<: *contained
    image: prom/prometheus:v3.5.0
    command: [--config.file=/monitoring/prometheus.yml, --storage.tsdb.path=/prometheus, --storage.tsdb.retention.size=2GB]
    networks: [services, stores, monitoring]
    volumes: [./deploy/monitoring:/monitoring:ro, prometheus:/prometheus]

  grafana:
    <<: *contained
    image: grafana/grafana:12.1.0
    environment:
      GF_PATHS_PROVISIONING: /monitoring/grafana
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /monitoring/dashboard.json
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    networks: [monitoring]
    volumes: [./deploy/monitoring:/monitoring:ro]

networks:
  monitoring:

volumes:
  prometheus:
