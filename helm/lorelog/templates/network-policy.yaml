{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "lorelog.name" $ }}
  labels:
    {{- include "lorelog.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lorelog.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  # A rule with an empty `from` would let everybody in, so it is left out.
  ingress:
    {{- with .apiFrom }}
    - { ports: [{ port: 8000 }], from: {{ toJson . }} }
    {{- end }}
    {{- with .metricsFrom }}
    - { ports: [{ port: 9400 }], from: {{ toJson . }} }
    {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
