# Lorelog and its servers on one machine: `docker compose up`. See docs/deployment.md.
name: lorelog

x-image: &image
  image: lorelog:local
  pull_policy: never

x-lorelog: &lorelog
  <<: *image
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes:
    - lorelog-config:/etc/lorelog:ro
    - models:/var/cache/lorelog
  env_file:
    - { path: .env, required: false } # your own LORELOG_* settings

x-role: &role
  <<: *lorelog
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    LORELOG_API_PORT: "8000"
    LORELOG_METRICS_PORT: "9400"
  depends_on:
    migrate: { condition: service_completed_successfully }
    opa: { condition: service_started }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9400/readyz', timeout=4)"]
    interval: 10s
    timeout: 5s
    start_period: 10m # the first start downloads and exports the embedding model

x-server: &server
  restart: unless-stopped
  stop_grace_period: 60s
  depends_on:
    configure: { condition: service_completed_successfully }

x-probe: &probe
  interval: 3s
  timeout: 3s
  start_period: 2m

services:
  # Generates the credentials on the first start, and writes each container's configuration.
  configure:
    <<: *image
    build: .
    pull_policy: build
    user: "0" # new volumes belong to root
    network_mode: none
    entrypoint: [python, -m, lorelog_cli.launcher.compose, /config]
    volumes:
      - secrets:/config/secrets
      - kafka-config:/config/kafka
      - postgres-config:/config/postgres
      - weaviate-config:/config/weaviate
      - opa-config:/config/opa
      - lorelog-config:/config/lorelog
      - owner-config:/config/owner
      - prometheus-config:/config/prometheus
      - grafana-config:/config/grafana

  kafka:
    <<: *server
    image: apache/kafka:4.3.2
    command:
      - sh
      - -ec
      - |
        /opt/kafka/bin/kafka-storage.sh format --ignore-formatted \
          --cluster-id="$$(cat /config/cluster-id)" --config=/config/server.properties
        exec /opt/kafka/bin/kafka-server-start.sh /config/server.properties
    environment:
      KAFKA_HEAP_OPTS: -Xms256m -Xmx1g
    ports: ["127.0.0.1:9092:9092"]
    volumes:
      - kafka-config:/config:ro
      - kafka-data:/var/lib/kafka/data
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "29092"]

  postgres:
    <<: *server
    image: &postgres pgvector/pgvector:0.8.1-pg18
    command: [postgres, --config-file=/config/postgresql.conf]
    environment:
      POSTGRES_PASSWORD_FILE: /config/password
    shm_size: 1g
    volumes:
      - postgres-config:/config:ro
      - postgres-data:/var/lib/postgresql
    healthcheck:
      <<: *probe
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  # Creates the three database roles and the database, unless they exist.
  database:
    image: *postgres
    user: postgres
    entrypoint:
      - sh
      - -aec
      - |
        . /config/env
        exec psql --host=postgres --username=postgres --set=ON_ERROR_STOP=1 --set=name=lorelog \
          --file=/config/roles.sql --file=/config/create_database.sql
    volumes:
      - postgres-config:/config:ro
    depends_on:
      postgres: { condition: service_healthy }

  weaviate:
    <<: *server
    image: semitechnologies/weaviate:1.39.0
    entrypoint: [sh, -aec, ". /config/env; exec /bin/weaviate --host=0.0.0.0 --port=8080 --scheme=http"]
    environment:
      DISABLE_TELEMETRY: "true"
    volumes:
      - weaviate-config:/config:ro
      - weaviate-data:/var/lib/weaviate
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/v1/.well-known/ready"]

  opa:
    <<: *server
    image: openpolicyagent/opa:1.17.0
    command:
      - run
      - --server
      - --skip-version-check
      - --authorization=basic
      - --log-level=error
      - --ignore=*_test.rego
      - --addr=0.0.0.0:8181
      - /config/authz.rego
      - /config/policy
    volumes:
      - opa-config:/config:ro
    depends_on:
      configure: { condition: service_completed_successfully, restart: true } # a new image brings new policy

  migrate:
    <<: *lorelog
    command: [migrate]
    volumes:
      - owner-config:/etc/lorelog:ro
      - models:/var/cache/lorelog
    depends_on:
      database: { condition: service_completed_successfully }
      kafka: { condition: service_healthy }
      weaviate: { condition: service_healthy }

  ingest:
    <<: *role
    command: [run, ingest]

  notify:
    <<: *role
    command: [run, notify]

  index:
    <<: *role
    command: [run, index]

  derive:
    <<: *role
    command: [run, derive]

  api:
    <<: *role
    command: [run, api]
    ports: ["127.0.0.1:8000:8000"]

  audit-archive:
    <<: *lorelog
    restart: unless-stopped
    entrypoint: [sh, -c, "while :; do lorelog audit archive --json; sleep 86400; done"]
    environment:
      LORELOG_AUDIT_ARCHIVE_DIR: /var/lib/lorelog/audit
    volumes:
      - owner-config:/etc/lorelog:ro
      - audit-archives:/var/lib/lorelog/audit
    depends_on:
      migrate: { condition: service_completed_successfully }

  prometheus:
    <<: *server
    image: prom/prometheus:v3.5.0
    command: [--config.file=/config/prometheus.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus-config:/config:ro
      - prometheus-data:/prometheus
      - ./helm/lorelog/files:/rules:ro

  # The user is admin: `docker compose exec grafana cat /config/password`.
  grafana:
    <<: *server
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /config/password
      GF_PATHS_PROVISIONING: /config
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/lorelog-pipeline.json
      # Each of these would call home.
      GF_ANALYTICS_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana-config:/config:ro
      - grafana-data:/var/lib/grafana
      - ./helm/lorelog/files/dashboards:/dashboards:ro

volumes:
  secrets:
  prometheus-config:
  grafana-config:
  kafka-config:
  postgres-config:
  weaviate-config:
  opa-config:
  lorelog-config:
  owner-config:
  kafka-data:
  postgres-data:
  weaviate-data:
  models:
  audit-archives:
  prometheus-data:
  grafana-data:
