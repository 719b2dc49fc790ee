{{- if .Values.disruptionBudget.enabled }}
{{- range $role, $_ := .Values.roles }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "lorelog.name" $ }}-{{ $role }}
  labels:
    {{- include "lorelog.labels" $ | nindent 4 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow # or a store's outage would block every drain
  selector:
    matchLabels:
      {{- include "lorelog.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- end }}
{{- end }}
