# See docs/deployment.md. examples/values.yaml is a whole production set-up.

image:
  repository: lorelog # Build it from the Dockerfile, and push it to your registry.
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Any LORELOG_* setting, without its prefix. Secrets are refused here.
settings:
  KAFKA_BROKERS: kafka:9093
  KAFKA_SECURITY_PROTOCOL: SASL_SSL
  KAFKA_SASL_MECHANISM: SCRAM-SHA-512
  KAFKA_USERNAME: lorelog
  VECTOR_STORE: weaviate
  WEAVIATE_URL: http://weaviate:8080
  WEAVIATE_REPLICATION: 1

# The chart makes no Secret. Each entry below is a key of this one, unless it has a `name` of its own.
existingSecret: lorelog
secretSettings:
  DATABASE_URL: { key: database-url }
  DATABASE_READER_URL: { key: database-reader-url }
  KAFKA_PASSWORD: { key: kafka-password, optional: true }
  WEAVIATE_API_KEY: { key: weaviate-api-key, optional: true }
  REDIS_URL: { key: redis-url, optional: true }
  EXTRACTION_API_KEY: { key: extraction-api-key, optional: true }
# Only the migration and the audit archive get the owner's URL.
ownerUrl: { key: database-owner-url }

# Secrets that hold a private authority's certificate.
certificateAuthorities:
  kafka: { name: "", key: ca.crt }
  postgres: { name: "", key: ca.crt }

# A ReadWriteMany claim. Without it, each pod that needs the embedding model downloads and exports it when it starts.
modelCache:
  existingClaim: ""

roles:
  ingest:
    replicas: 2 # More than the topic's partitions are idle.
    resources: { requests: { cpu: 500m, memory: 512Mi } }
  notify:
    replicas: 2 # One sends; all measure lag.
    resources: { requests: { cpu: 200m, memory: 256Mi } }
  index:
    replicas: 1
    resources: { requests: { cpu: "1", memory: 1Gi } }
  derive:
    replicas: 1
    resources: { requests: { cpu: 200m, memory: 256Mi } }
  api:
    replicas: 2
    resources: { requests: { cpu: "1", memory: 1Gi } }

# For every pod, the jobs' too. What they name must exist before the chart is installed.
pods:
  annotations: {}
  serviceAccountName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  env: []
  volumes: []
  volumeMounts: []

service:
  type: ClusterIP
  port: 8000

opa:
  image: openpolicyagent/opa:1.17.0
  policyConfigMap: "" # Your own `package lorelog`, in place of the image's.
  resources: { requests: { cpu: 100m, memory: 64Mi } }

migration:
  enabled: true
  resources: { requests: { cpu: 500m, memory: 1Gi } }

# Runs once it has a claim to write to. Until then the audit log stays whole in PostgreSQL.
auditArchive:
  existingClaim: ""
  days: 365
  schedule: "17 3 * * *"
  resources: { requests: { cpu: 100m, memory: 128Mi } }

disruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  apiFrom:
    - podSelector: {} # this namespace
  metricsFrom:
    - podSelector: {}
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }
  egress: [] # Rules for your stores. With any, all else but DNS is closed.

# Scales ingest on lag. Needs KEDA.
autoscaling:
  enabled: false
  prometheusUrl: ""
  minReplicas: 2
  maxReplicas: 4
  lagPerReplica: 50000

# These two need the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  runbookUrl: docs/runbooks.md # Set it to where your people can read that page.

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: true
  labels: { grafana_dashboard: "1" }

# Each replaces the value that files/alerts.yaml marks with its name.
alerts:
  lagRecords: 100
  lagSeconds: 60
  lagFor: 1m
  lagMissingFor: 2m
  downFor: 2m
  checkpointSeconds: 120
  embeddingSeconds: 900
  notificationSeconds: 60
  derivationSeconds: 900
  backlogFor: 1m
  deadLetters: 10
  errorShare: 0.05
  retentionShare: 0.5
  assumedRetentionSeconds: 604800
