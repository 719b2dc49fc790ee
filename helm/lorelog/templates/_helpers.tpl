{{/* Short enough for the longest suffix to fit in a CronJob's name. */}}
{{- define "lorelog.name" -}}
{{- contains "lorelog" .Release.Name | ternary .Release.Name (printf "%s-lorelog" .Release.Name) | trunc 38 | trimSuffix "-" -}}
{{- end -}}

{{/* Prometheus's job label, which keeps releases apart in rules and dashboards. */}}
{{- define "lorelog.job" -}}
{{ .Release.Namespace }}/{{ include "lorelog.name" . }}
{{- end -}}

{{- define "lorelog.selector" -}}
app.kubernetes.io/name: lorelog
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "lorelog.labels" -}}
{{ include "lorelog.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Helm would print a large number as 1e+06. */}}
{{- define "lorelog.text" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end -}}

{{- define "lorelog.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end -}}

{{- define "lorelog.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "lorelog.confined" . }}
{{- end -}}

{{/* What every pod has. It ends with its volumes, so that a caller can add some. */}}
{{- define "lorelog.pod" -}}
automountServiceAccountToken: false
# Or the Service lorelog-api would set LORELOG_API_PORT to a URL.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
{{- range $field := list "serviceAccountName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values.pods $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
volumes:
  - { name: tmp, emptyDir: {} }
  {{- with .Values.modelCache.existingClaim }}
  - { name: models, persistentVolumeClaim: { claimName: {{ quote . }} } }
  {{- else }}
  - { name: models, emptyDir: {} }
  {{- end }}
  {{- range $server, $secret := .Values.certificateAuthorities }}
  {{- if $secret.name }}
  - name: {{ $server }}-ca
    secret: { secretName: {{ quote $secret.name }}, items: [{ key: {{ quote $secret.key }}, path: ca.crt }] }
  {{- end }}
  {{- end }}
  {{- range .Values.pods.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{- define "lorelog.mounts" -}}
- { name: tmp, mountPath: /tmp }
- { name: models, mountPath: /var/cache/lorelog }
{{- range $server, $secret := .Values.certificateAuthorities }}
{{- if $secret.name }}
- { name: {{ $server }}-ca, mountPath: /etc/lorelog/{{ $server }}, readOnly: true }
{{- end }}
{{- end }}
{{- range .Values.pods.volumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end -}}

{{/* Inline and not in a ConfigMap: the migration runs before any exists, and a change restarts the pods. */}}
{{- define "lorelog.env" -}}
{{- range $name, $value := .Values.settings }}
- { name: LORELOG_{{ $name }}, value: {{ include "lorelog.text" $value | quote }} }
{{- end }}
{{- range $name, $source := .Values.secretSettings }}
{{ include "lorelog.secret" (list $ $name $source) }}
{{- end }}
{{- if .Values.certificateAuthorities.kafka.name }}
- { name: LORELOG_KAFKA_CA_FILE, value: /etc/lorelog/kafka/ca.crt }
{{- end }}
{{- if .Values.certificateAuthorities.postgres.name }}
- { name: PGSSLROOTCERT, value: /etc/lorelog/postgres/ca.crt }
- { name: PGSSLMODE, value: verify-full }
{{- end }}
{{- range .Values.pods.env }}
- {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "lorelog.ownerEnv" -}}
{{ include "lorelog.env" . }}
{{ include "lorelog.secret" (list . "DATABASE_OWNER_URL" .Values.ownerUrl) }}
{{- end -}}

{{- define "lorelog.secret" -}}
{{- $source := index . 2 -}}
- name: LORELOG_{{ index . 1 }}
  valueFrom:
    secretKeyRef:
      name: {{ $source.name | default (first .).Values.existingSecret | quote }}
      key: {{ quote $source.key }}
      optional: {{ $source.optional | default false }}
{{- end -}}

{{/* The metadata of a pod: (list $ component). */}}
{{- define "lorelog.podMetadata" -}}
labels:
  {{- include "lorelog.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
annotations: {{ toJson (first .).Values.pods.annotations }}
{{- end -}}
