apiVersion: v2
name: lorelog
description: Long-term user memory for AI agents, as a Kafka-native pipeline. Kafka, PostgreSQL and Weaviate are external.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0" # OPA is a native sidecar
