# One Jetson Xavier NX, on its own store, with the models on its GPU:
#   docker compose -f deploy/jetson/compose.yml up --build --wait
name: irisdex

services:
  # The one-process server.
  gateway:
    extends: {file: ../../docker-compose.yml, service: gateway}
    command: [serve, --host=0.0.0.0, --port=8000, --monitor-port=9100]
    environment: !override
      IRISDEX_LOG_FORMAT: json
      IRISDEX_STORE: /data
      IRISDEX_TRITON: triton:8001
      IRISDEX_MASTER_KEY_FILE: /secrets/master/value
      IRISDEX_ADMIN_KEY_FILE: /secrets/admin/value
    networks: !override [edge, inference]
    volumes: !override [store:/data, ledger:/ledger, master-key:/secrets/master:ro, admin-key:/secrets/admin:ro]
    depends_on: !override
      triton: {condition: service_healthy}

  models:
    extends: {file: ../../docker-compose.yml, service: models}
    command: [triton-models, /models, --follow, --host=0.0.0.0, --monitor-port=9100, --gpu]
    environment: !override
      IRISDEX_LOG_FORMAT: json
      IRISDEX_STORE: /data
      IRISDEX_MASTER_KEY_FILE: /secrets/master/value
    networks: !override [inference]
    volumes: !override [store:/data, models:/models, master-key:/secrets/master:ro]
    depends_on: !override
      secrets: {condition: service_completed_successfully}

  triton:
    extends: {file: ../../docker-compose.yml, service: triton}
    image: irisdex-triton:2.35.0-jetpack5.1.2
    pull_policy: never
    build: {context: ., dockerfile: triton.Dockerfile}
    runtime: nvidia
    group_add: [video]

  secrets:
    extends: {file: ../../docker-compose.yml, service: secrets}
    entrypoint: [make-secrets, /secrets/admin, /secrets/master]
    volumes: !override [admin-key:/secrets/admin, master-key:/secrets/master]

  tools:
    extends: {file: ../../docker-compose.yml, service: tools}
    environment: !override
      IRISDEX_STORE: /data
      IRISDEX_MASTER_KEY_FILE: /secrets/master/value
    networks: !override [inference]
    volumes: !override [store:/data, ledger:/ledger, master-key:/secrets/master]
    depends_on: !override
      secrets: {condition: service_completed_successfully}

networks:
  edge:
  inference: {internal: true}

volumes:
  store:
  ledger:
  models:
  master-key:
  admin-key:
