{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "lorelog.name" . }}
  labels: {{ merge (dict) .Values.serviceMonitor.labels (include "lorelog.labels" . | fromYaml) | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "lorelog.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ include "lorelog.job" . | quote }} }
        - { action: replace, targetLabel: component, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component] }
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Files.Get "files/alerts.yaml" | replace "job=\"lorelog\"" (printf "job=%q" (include "lorelog.job" .)) }}
{{- $rules = replace "docs/runbooks.md" .Values.prometheusRule.runbookUrl $rules }}
{{- range $name, $value := .Values.alerts }}
{{- $rules = regexReplaceAllLiteral (printf "\\S+ # %s\\b" $name) $rules (printf "%s # %s" (include "lorelog.text" $value) $name) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "lorelog.name" . }}
  labels: {{ merge (dict) .Values.prometheusRule.labels (include "lorelog.labels" . | fromYaml) | toJson }}
spec:
  {{- $rules | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lorelog.name" . }}-dashboards
  labels: {{ merge (dict) .Values.dashboards.labels (include "lorelog.labels" . | fromYaml) | toJson }}
data:
  {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
