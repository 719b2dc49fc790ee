{{- with .Values.autoscaling }}
{{- if .enabled }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "lorelog.name" $ }}-ingest
  labels:
    {{- include "lorelog.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "lorelog.name" $ }}-ingest
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  triggers:
    # Not the Kafka group's lag, which is a sawtooth between commits.
    - type: prometheus
      metadata:
        serverAddress: {{ required "autoscaling.prometheusUrl is needed to scale on lag" .prometheusUrl | quote }}
        query: sum(max by (topic, partition) (lorelog_consumer_lag{job="{{ include "lorelog.job" $ }}"}))
        threshold: {{ toJson .lagPerReplica | quote }}
        ignoreNullValues: "false"
{{- end }}
{{- end }}
