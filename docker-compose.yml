# The whole platform, on a CPU: docker compose up --build --wait
# docs/deployment.md lists the overrides in deploy/. The tests start their stack from this file.
name: irisdex

x-contained: &contained
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  cap_drop: [ALL]
  read_only: true
  tmpfs: [/tmp:exec]
  logging: {driver: local}

x-healthy: &healthy
  test: [CMD, is-ready, "9100"]
  interval: 10s
  timeout: 15s
  retries: 3
  start_period: 3m

x-irisdex: &irisdex
  <<: *contained
  image: irisdex:0.1.0
  pull_policy: never
  stop_grace_period: 40s
  healthcheck: *healthy

x-once: &once
  <<: *irisdex
  restart: "no"
  healthcheck: {disable: true}

x-service-settings: &service-settings
  IRISDEX_LOG_FORMAT: json
  IRISDEX_CLUSTER_SECRET_FILE: /secrets/cluster/value
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-store-settings: &store-settings
  IRISDEX_LOG_FORMAT: json
  IRISDEX_MASTER_KEY_FILE: /secrets/master/value
  IRISDEX_DATABASE_URL: postgresql://irisdex@postgres:5432/irisdex
  IRISDEX_DATABASE_PASSWORD_FILE: /secrets/postgres/value
  IRISDEX_S3_URL: http://irisdex@minio:9000/irisdex
  IRISDEX_S3_PASSWORD_FILE: /secrets/minio/value

x-engine-settings: &engine-settings
  <<: [*service-settings, *store-settings]
  IRISDEX_REDIS_URL: redis://redis:6379/0
  IRISDEX_REDIS_PASSWORD_FILE: /secrets/redis/value
  IRISDEX_S3_INBOX: ${IRISDEX_S3_INBOX:-}
  IRISDEX_INGEST: ingest:50051
  IRISDEX_MATCHING: matching:50055

# These four decode what callers send, or run models on it. They have no key to the store, and no route to it.
x-stage: &stage
  <<: *irisdex
  networks: [services]
  volumes: [cluster-secret:/secrets/cluster:ro]
  depends_on: &after-secrets
    secrets: {condition: service_completed_successfully}

x-engine: &engine
  <<: *irisdex
  environment: *engine-settings
  expose: ["9100"]
  networks: [services, stores]
  volumes:
    - &cluster cluster-secret:/secrets/cluster:ro
    - &master master-key:/secrets/master:ro
    - &postgres postgres-secret:/secrets/postgres:ro
    - &minio minio-secret:/secrets/minio:ro
    - &redis redis-secret:/secrets/redis:ro
  depends_on: &after-migration
    migrate: {condition: service_completed_successfully}

services:
  gateway:
    <<: *engine
    command: [serve, gateway, --host=0.0.0.0, --port=8000, --monitor-port=9100]
    environment:
      <<: *engine-settings
      IRISDEX_ADMIN_KEY_FILE: /secrets/admin/value
    expose: ["8000", "9100"]
    ports: ["127.0.0.1:${IRISDEX_PORT:-8000}:8000"]
    networks: [edge, services, stores]
    volumes: [*cluster, *master, *postgres, *minio, *redis, admin-key:/secrets/admin:ro]

  ingest:
    <<: *stage
    command: [serve, ingest, --host=0.0.0.0, --port=50051, --monitor-port=9100]
    expose: ["50051", "9100"]
    environment:
      <<: *service-settings
      IRISDEX_SEGMENTATION: segmentation:50052
      IRISDEX_LOCALIZATION: localization:50053
      IRISDEX_ENCODING: encoding:50054

  segmentation:
    <<: *stage
    command: [serve, segmentation, --host=0.0.0.0, --port=50052, --monitor-port=9100]
    expose: ["50052", "9100"]
    environment: &model-settings
      <<: *service-settings
      IRISDEX_TRITON: triton:8001
    networks: [services, inference]

  localization:
    <<: *stage
    command: [serve, localization, --host=0.0.0.0, --port=50053, --monitor-port=9100]
    expose: ["50053", "9100"]
    environment: *service-settings

  encoding:
    <<: *stage
    command: [serve, encoding, --host=0.0.0.0, --port=50054, --monitor-port=9100]
    expose: ["50054", "9100"]
    environment: *model-settings
    networks: [services, inference]

  matching:
    <<: *engine
    command: [serve, matching, --host=0.0.0.0, --port=50055, --monitor-port=9100]
    expose: ["50055", "9100"]
    environment:
      <<: [*service-settings, *store-settings]
      IRISDEX_SHARD: 0/1
    volumes: [*cluster, *master, *postgres, *minio]

  worker:
    <<: *engine
    command: [serve, worker, --host=0.0.0.0, --monitor-port=9100]

  trainer:
    <<: *engine
    image: irisdex-trainer:0.1.0
    build: {context: ., dockerfile: deploy/Dockerfile, target: trainer}
    command: [serve, trainer, --host=0.0.0.0, --monitor-port=9100]

  # Keeps Triton's repository in step with the galleries' recipes.
  models:
    <<: *engine
    command: [triton-models, /models, --follow, --host=0.0.0.0, --monitor-port=9100]
    environment: *store-settings
    networks: [stores]
    volumes: [*master, *postgres, *minio, models:/models]

  triton:
    <<: *contained
    image: nvcr.io/nvidia/tritonserver:24.10-py3
    user: "10001:10001"
    read_only: false
    command:
      - tritonserver
      - --model-repository=/models
      - --model-control-mode=poll
      - --repository-poll-secs=1
      - --disable-auto-complete-config
      # One gallery's faulty candidate must not stop the other models.
      - --exit-on-error=false
      - --exit-timeout-secs=3
      - --grpc-address=0.0.0.0
      - --grpc-port=8001
      - --http-address=0.0.0.0
      - --http-port=8000
      - --allow-metrics=false
    expose: ["8001", "8000"]
    networks: [inference]
    volumes: [models:/models:ro]
    healthcheck:
      <<: *healthy
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8000/v2/models/encoder/ready"]
    depends_on:
      models: {condition: service_healthy}

  postgres:
    <<: *contained
    image: postgres:18.6
    user: "999:999"
    command: [postgres, -c, listen_addresses=0.0.0.0, -c, port=5432, -c, max_connections=300]
    environment:
      POSTGRES_USER: irisdex
      POSTGRES_DB: irisdex
      POSTGRES_PASSWORD_FILE: /secrets/postgres/value
      PGDATA: /var/lib/postgresql/18/docker
    expose: ["5432"]
    networks: [stores]
    tmpfs: [/tmp, /var/run/postgresql:mode=1777]
    shm_size: 256m
    volumes: [*postgres, postgres:/var/lib/postgresql]
    stop_signal: SIGINT
    healthcheck:
      <<: *healthy
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --port=5432, --username=irisdex]
    depends_on: *after-secrets

  # It carries only notices that there may be work, so it keeps nothing.
  redis:
    <<: *contained
    image: redis:8.8.0
    user: "999:999"
    entrypoint:
      - sh
      - -c
      - exec redis-server --bind 0.0.0.0 --port 6379 --save "" --requirepass "$$(cat /secrets/redis/value)"
    expose: ["6379"]
    networks: [stores]
    volumes: [*redis]
    healthcheck:
      <<: *healthy
      test: [CMD-SHELL, REDISCLI_AUTH=$$(cat /secrets/redis/value) redis-cli -p 6379 ping | grep -q PONG]
    depends_on: *after-secrets

  minio:
    <<: *contained
    image: irisdex-minio:2025.01.20
    pull_policy: never
    build: {context: ., dockerfile: deploy/minio.Dockerfile}
    command: [server, /data, "--address=0.0.0.0:9000", --quiet]
    environment:
      MINIO_ROOT_USER: irisdex
      MINIO_ROOT_PASSWORD_FILE: /secrets/minio/value
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    expose: ["9000"]
    networks: [stores]
    volumes: [*minio, minio:/data]
    healthcheck:
      <<: *healthy
      test: [CMD, is-ready, "9000", /minio/health/cluster]
    depends_on: *after-secrets

  secrets:
    <<: *once
    build: {context: ., dockerfile: deploy/Dockerfile, target: irisdex}
    entrypoint:
      [make-secrets, /secrets/admin, /secrets/cluster, /secrets/master, /secrets/minio, /secrets/postgres, /secrets/redis]
    network_mode: none
    volumes:
      - admin-key:/secrets/admin
      - cluster-secret:/secrets/cluster
      - master-key:/secrets/master
      - minio-secret:/secrets/minio
      - postgres-secret:/secrets/postgres
      - redis-secret:/secrets/redis

  migrate:
    <<: *once
    command: [migrate]
    environment: *store-settings
    networks: [stores]
    volumes: [*master, *postgres, *minio]
    depends_on: &after-stores
      postgres: {condition: service_healthy}
      minio: {condition: service_healthy}

  # For the operator: docker compose run --rm tools doctor
  tools:
    <<: *once
    profiles: [tools]
    # A backup passes through its output.
    logging: {driver: none}
    environment: *engine-settings
    networks: [services, stores]
    volumes: [*cluster, master-key:/secrets/master, *postgres, *minio, *redis]
    depends_on: *after-stores

networks:
  edge:
  services: {internal: true}
  stores: {internal: true}
  inference: {internal: true}

volumes:
  postgres:
  minio:
  models:
  master-key:
  admin-key:
  cluster-secret:
  postgres-secret:
  minio-secret:
  redis-secret:
