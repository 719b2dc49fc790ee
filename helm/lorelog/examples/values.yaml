# Lorelog on the stores of strimzi.yaml, cloudnative-pg.yaml and weaviate-values.yaml, all in one namespace.
image:
  repository: registry.example.com/lorelog

settings:
  KAFKA_BROKERS: memory-kafka-bootstrap:9093
  KAFKA_USERNAME: lorelog-kafka
  WEAVIATE_URL: http://weaviate-headless:8080 # HTTP and gRPC must share a host name.
  WEAVIATE_REPLICATION: 3

secretSettings:
  KAFKA_PASSWORD: { name: lorelog-kafka, key: password, optional: false }

certificateAuthorities:
  kafka: { name: memory-cluster-ca-cert }
  postgres: { name: memory-db-ca }

modelCache: { existingClaim: lorelog-models }
auditArchive: { existingClaim: lorelog-audit }
serviceMonitor: { enabled: true }
prometheusRule: { enabled: true }
autoscaling: { enabled: true, prometheusUrl: "http://prometheus-operated.monitoring:9090", maxReplicas: 6 }

networkPolicy:
  egress:
    - to: [{ podSelector: {} }]
      ports: [{ port: 9093 }, { port: 5432 }, { port: 8080 }, { port: 50051 }]
    - ports: [{ port: 443 }] # the model hub, OIDC providers and webhooks
