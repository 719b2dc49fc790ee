# Values for Weaviate's own chart: three nodes, a key, and no telemetry.
image: { tag: 1.39.0 }
replicas: 3
storage: { size: 100Gi }
service: { type: ClusterIP }
grpcService: { enabled: true, type: ClusterIP }
authentication:
  anonymous_access: { enabled: false }
env:
  DISABLE_TELEMETRY: "true"
  ASYNC_INDEXING: "true" # Without it, a crash drops stored vectors from search.
  QUEUE_SCHEDULER_INTERVAL: 100ms # By default each batch of vectors waits up to a second to be indexed.
  AUTOSCHEMA_ENABLED: "false"
  DEFAULT_VECTORIZER_MODULE: none
  API_BASED_MODULES_DISABLED: "true"
  GO_PROFILING_DISABLE: "true"
  AUTHENTICATION_APIKEY_ENABLED: "true"
  AUTHENTICATION_APIKEY_USERS: lorelog
envSecrets:
  AUTHENTICATION_APIKEY_ALLOWED_KEYS: weaviate-api-key # a Secret with a key of the variable's name
