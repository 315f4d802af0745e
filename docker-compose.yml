# Two replicas behind HAProxy, with Redis, PostgreSQL, Prometheus and Grafana. docs/deploying.md explains them.

x-replica: &replica
  build:
    context: .
    target: cpu
  environment:
    ABREAST_API_KEY: ${ABREAST_API_KEY:?set it to one or more keys, with commas between them}
    ABREAST_MODEL: ${ABREAST_MODEL:-}
    ABREAST_PRELOAD: ${ABREAST_PRELOAD:-}
    ABREAST_RECOGNIZER: ${ABREAST_RECOGNIZER:-}
    ABREAST_FETCH: ${ABREAST_FETCH:-true}
    ABREAST_FUSION: ${ABREAST_FUSION:-true}
    ABREAST_LLM_URL: ${ABREAST_LLM_URL:-}
    ABREAST_LLM_MODEL: ${ABREAST_LLM_MODEL:-}
    ABREAST_LLM_KEY: ${ABREAST_LLM_KEY:-}
    ABREAST_LLM_ROLE: ${ABREAST_LLM_ROLE:-}
    ABREAST_REDIS_URL: redis://redis:6379
    ABREAST_DATABASE: postgresql://abreast:${POSTGRES_PASSWORD:-abreast}@postgres/abreast
    ABREAST_KEEP_TALKS_DAYS: ${ABREAST_KEEP_TALKS_DAYS:-}
    ABREAST_DRAIN_SECONDS: "20"
  stop_grace_period: 30s # Longer than the drain, or Docker would cut it short.
  cpus: ${ABREAST_CPUS:-2}
  volumes:
    - models:/models
  depends_on:
    - postgres
    - redis
  restart: unless-stopped

services:
  # Named rather than scaled, so that each can be restarted alone and Prometheus notices a missing one.
  replica-1: *replica
  replica-2: *replica

  haproxy:
    image: haproxy:2.8-alpine
    environment:
      ABREAST_BIND: ":8000"
      ABREAST_DNS: 127.0.0.11:53 # Docker's own name server.
      ABREAST_REPLICA_1: replica-1:8000
      ABREAST_REPLICA_2: replica-2:8000
    ports:
      - ${ABREAST_PUBLISH:-127.0.0.1:8000}:8000
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    command: ["redis-server", "--save", ""] # Captions never reach the disk.
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: abreast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-abreast} # Its port is not published.
    volumes:
      - talks:/var/lib/postgresql/data
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to the password of the Grafana user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/abreast.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  models:
  talks:
  prometheus:
  grafana:
