# Three brokers with TLS and SCRAM, Lorelog's topics, and a user without admin rights.
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: memory
spec:
  kafka:
    listeners:
      - { name: tls, port: 9093, type: internal, tls: true, authentication: { type: scram-sha-512 } }
    authorization: { type: simple }
    config:
      auto.create.topics.enable: false
      default.replication.factor: 3
      min.insync.replicas: 2
      offsets.topic.replication.factor: 3
  entityOperator: { topicOperator: {}, userOperator: {} }
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata: { name: nodes, labels: { strimzi.io/cluster: memory } }
spec:
  replicas: 3
  roles: [controller, broker]
  storage: { type: persistent-claim, size: 200Gi }
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: { name: user-action-stream, labels: { strimzi.io/cluster: memory } }
spec:
  topicName: user_action_stream
  partitions: 12
  replicas: 3
  config: { message.timestamp.type: LogAppendTime }
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: { name: user-memory-update, labels: { strimzi.io/cluster: memory } }
spec:
  topicName: user_memory_update
  partitions: 12
  replicas: 3
  config: {}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: { name: lorelog-journal, labels: { strimzi.io/cluster: memory } }
spec:
  topicName: lorelog_journal
  partitions: 1
  replicas: 3
  config: { message.timestamp.type: LogAppendTime, retention.ms: -1, retention.bytes: -1 }
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: { name: lorelog-recent-changelog, labels: { strimzi.io/cluster: memory } }
spec:
  topicName: lorelog-recent-changelog
  partitions: 1
  replicas: 3
  config: { cleanup.policy: compact }
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: { name: lorelog-kafka, labels: { strimzi.io/cluster: memory } }
spec:
  authentication: { type: scram-sha-512 }
  authorization:
    type: simple
    acls:
      - { resource: { type: topic, name: user_action_stream }, operations: [Read, Write, DescribeConfigs] }
      - { resource: { type: topic, name: user_memory_update }, operations: [Read, Write, DescribeConfigs] }
      - { resource: { type: topic, name: lorelog_journal }, operations: [Read, Write, DescribeConfigs] }
      - { resource: { type: topic, name: lorelog-recent-changelog }, operations: [Read] }
      - { resource: { type: group, name: lorelog }, operations: [Read] }
